"""Setting up, checking and showing the tool."""
