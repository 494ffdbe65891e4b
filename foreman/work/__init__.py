"""Assignments, from reservation to proof."""
