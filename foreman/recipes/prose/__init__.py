"""Drafting and editing prose in the user's own voice. Nothing is written unasked."""
