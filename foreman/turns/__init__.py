"""One request to agy and its outcome. This package knows no checks and no git.

`planning` turns what was asked for into a LaunchPlan. An `owner` reserves the turn, and alone
writes its record; `leases` has the lock that shows that it lives. `lifecycle` then takes the turn
to its ending with a `driver`, which owns the agy process: `interactive` for a pane, or `headless`
for print mode. Both keep a start of agy in a `launch`.

    quota      refuses a turn whose model's quota is known to be spent
    outcome    gathers what the transcript says, and `blocked` the grant that a turn lacks
    outside    judges what the worker wrote beyond its folder
    endings    puts the outcome into the record, with its message
    notices    runs --notify
    capture    proves a pane and sends nothing
"""
