"""The driver of `run`: agy in a pane."""
