"""The MCP server. It needs the `mcp` extra, which only `server` and `consent` import."""
