"""The driver of `run`: agy in a pane.

`driver.PaneDriver` owns the process, which it holds as a `session.Session`. `readiness` proves the
pane before anything is typed. Sending returns a `turn.PaneTurn`, which does what the state machine
in `proof.turn` says until the turn is over. `dialogs` finds the calls that block one.
"""
