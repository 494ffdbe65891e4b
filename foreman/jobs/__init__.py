"""A first turn and its follow-ups."""
