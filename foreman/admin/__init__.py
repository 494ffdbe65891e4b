"""Setting the tool up, checking that it works, and showing it. Each command has a module.

- `init` chooses a profile from the account's models and writes the config. It ends by showing
  `terms`.
- `doctor` reports what is wrong without spending quota. `check_health` runs a project's saved
  checks for it, and `rule_flaws` judges the user's saved permission rules.
- `selftest` spends four turns to try our assumptions about agy, with `selftest_rows` to judge
  each. `verified` records the agy versions that passed.
- `bug_report` writes a redacted bundle about a turn.
- `demo` sets up a project and two scripted workers on the simulated agy.

These modules return values, and `cli/admin.py` prints them.
"""
