"""Living inside other tools: the hook, packages and drop-in commands."""
