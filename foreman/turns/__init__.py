"""One request and its outcome."""
