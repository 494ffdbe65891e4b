"""Run a command with few rights: under bubblewrap, Landlock or macOS's `sandbox-exec`.

`policy` says what a command may read, write and reach, and defines `Mechanism`, the interface of
something that can enforce that. There are three mechanisms:

- `bubblewrap` is preferred, because it leaves nothing open.
- `landlock` is the fallback on Linux. `kernel` holds the system calls that it needs.
- `seatbelt` is for macOS.

`choice` tries them in that order and returns the first that really starts. This package knows
nothing of projects or languages: its callers decide what goes into a policy.
"""
