"""Everything that lets another tool, a host, use agy-foreman.

- `session_start` is the hook that agy runs, and `claude_hooks` holds those that Claude Code runs.
  Both are started by their path, so they import only the standard library.
- `shims` holds drop-in replacements for the commands of other agy wrappers.
- `mcp_server` offers the library's calls as MCP tools.
- `install` adds the hook and the drop-ins to the user's machine, and removes them.
- `packages` builds a plugin or skill for a host, from `templates/` and a copy of this package.

These modules only adapt arguments and output. The library below them does the work.
"""
