"""Terminals that agy runs in."""
