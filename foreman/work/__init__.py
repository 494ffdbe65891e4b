"""Doing work: from options to a settled result."""
