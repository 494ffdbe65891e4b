"""A job's changes: worktrees, checks, review and landing. Git and commands, but no agy."""
