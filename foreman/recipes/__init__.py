"""Whole jobs that are built on the public library alone, as any other program could be.

A recipe imports only `foreman` and `foreman.files`. `cli` and `hosts` parse its options and print.

    media         a digest and a transcript of a recording or an image
    cloud_debug/  a digest of a cloud service's error logs
    prose/        drafting and editing in the user's own voice
    migrate/      moving a Claude Code set-up to agy, and undoing that
    handoff       one checked task in the user's checkout, for the `agy-handoff` drop-in
    costs         the cost of a Claude Code session, and of one answer priced as Claude's

`common` and `redaction` hold what several of them share.
"""
