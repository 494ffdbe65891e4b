"""The driver of `ask`: agy in print mode."""
