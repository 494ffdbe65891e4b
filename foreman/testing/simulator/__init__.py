"""The simulated agy: a program of its own that shares no code or constant with the product.

It runs under `python -IS` and starts thousands of times in the test suite, so it avoids modules
that are slow to import, such as `typing`, `dataclasses`, `pathlib` and `subprocess`.

    main, options        the entry point; the command line and the settings
    scenario             what a test configured, and the record that the test reads back
    tui, printing        the two front ends: the interactive session and print mode
    view, screens        what the interactive session shows; `painter` draws it on the terminal
    model, background    the model's turn, which yields the `events` that a front end plays
    conversation         the transcripts on disk, and the hooks
    tools                reading, writing and running commands, for real
    policy, isolation    what a tool may do, and the bubblewrap sandbox that enforces it
"""
