"""Bringing Claude Code's skills, memory, servers, settings and plugins to agy.

A migration has two phases. Each unit first stages its writes in memory, which is all that a dry
run does. The journal then backs up and writes the files, and can later undo that.

    run           the entry points, `migrate` and `undo`, and the table of units
    places        where both programs keep their files, and the user's choices
    staging       the planned writes, and the steps of the report
    journal       applies the writes, and undoes them

    knowledge     skills, commands, CLAUDE.md and memory
    servers       MCP servers
    permissions   permission rules and trust
    plugins       installed plugins
    hooks         the hooks of the user and of each plugin
    hook_adapter  a script that is copied out, and runs a Claude Code hook under agy
"""
