"""Worktrees, snapshots and landing. It knows no agy and no checks."""
