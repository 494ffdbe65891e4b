"""The only code that touches agy: its binary, processes, settings and files."""
