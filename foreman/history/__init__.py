"""What past work did, and what it used. Nothing here starts agy.

What it did: `trace` reads a conversation's transcript into a list of steps, or an audit of its
failed commands.

What it used: `cost` adds up tokens from the ledger, or from Claude Code's session logs through
`claude_logs`. `prices` turns them into list prices, and `cost_records` holds the result's types.
`usage_log` writes the one-line record of a turn's tokens that other wrappers' users parse.

Every `ask` imports `trace` and `usage_log`, so those two must not load pydantic.
"""
