"""The agy on this machine: its program, processes, settings and files.

This package does the I/O, and `antigravity_native` parses what comes back.

- Running agy: `binary` finds the program, `environment` builds its variables, and `calls` runs it
  without a terminal. `probes` wraps a call that needs no model turn.
- Asking agy: `machine` probes for the version, the models and the modes, and caches the answers.
  `catalog` is the library's `models()`, and `labels` stores how agy displays each model.
- The user's set-up: `settings` reads agy's settings and its trusted folders, `agent_files` finds a
  project's hooks and servers, and `secrets` lists what a worker must not see.
- Conversations: `transcripts` opens and follows a transcript, with `tail` to read only new lines.
"""
