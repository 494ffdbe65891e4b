"""The typed values that the layers pass to each other. Nothing here starts or stores anything.

What is asked for:
    assignment    every option, with its traits. `values` checks them, and `options` types the
                  library's keyword arguments
    check_spec    what a job's change must meet

What the ledger keeps:
    turn, job     each has a record and a table of states
    batch, workspace, expectation, details

What a caller gets:
    result        one type for each kind of work
    events        progress, and the means to cancel
"""
