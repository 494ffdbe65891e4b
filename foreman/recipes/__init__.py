"""Whole jobs that are built on the public library alone, as any other program could be."""
