"""Bringing Claude Code's skills, memory, servers, settings and plugins to agy."""
