"""Parsers for everything that agy prints or writes. A new release of agy changes only this package.

Text goes in and values come out: nothing here reads a file, starts a process or waits.

- The screen: `screen` reads a whole one, with the help of `composer`, `footer` and `dialogs`.
- The transcript: `steps` parses one row and `envelope` unwraps a prompt. `transcript` folds the
  rows into the latest turn, and `tasks` tracks the work that the turn left running.
- Other output: `printed` (print mode), `log` (--log-file), `catalog` (version and models), `usage`
  and `usage_window` (quota), and `notices` (the error messages that appear in all of them).
- What agy reads: `prompt`, `settings`, `rules` (permissions) and `agent_config` (hooks, servers).
- What the model writes: `shell` (its command lines) and `marker` (REPORT and BLOCKED).
- What is known about agy: `releases` (features by version, model families) and `labels`.

Every command imports this package, so regular expressions are kept as strings: `re` compiles and
caches each one on first use.
"""

from foreman.antigravity_native.envelope import TRAILING_BLOCKS, model_selection, user_request

__all__ = ["TRAILING_BLOCKS", "model_selection", "user_request"]
