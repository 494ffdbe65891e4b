"""The simulated agy: a program of its own that shares no code or constant with the product."""
