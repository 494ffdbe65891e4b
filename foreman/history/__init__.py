"""What past work did, and what it used."""
