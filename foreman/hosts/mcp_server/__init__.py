"""The MCP server, which offers the library's calls as tools on stdio.

- `server` speaks the protocol, and runs each call on a thread of its own.
- `tools` and `prose_tools` define the tools, one class each.
- `scope` holds the folders and options that the person allowed. Every call is checked against it.
- `consent` asks the person before an approval or a merge.
- `replies` turns results and errors into short replies for the calling model.
- `clients` writes out the configuration that adds the server to each MCP client.

Only `server` and `consent` import the `mcp` extra, so the rest works without it.
"""
