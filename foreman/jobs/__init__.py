"""A first turn and its follow-ups: their folder, their verdict, and what users do with them.

Doing work:
    api, worker   are the ways in. `dispatch` runs the work here, or hands it over with `detach`
    planning      fills in the options, with the defaults that `projects` saves
    runner        is the loop: `preparation`, a turn, `acceptance`, and `fixes` while checks fail
    checking      connects those steps to `foreman.checks`, with `users_code`

Following it, from any process:
    status, listing, batch_summary   say how it stands
    watching, cancelling, steering   wait for it, stop it and redirect it
    held_lines                       ends the lines that a batch does not start
    orphans, recover                 notice and settle a turn whose owner died

Ending it:
    diffs, merging, discarding, prune, with `removal`, `locks`, `worktrees` and `commit_messages`

A job's states are in `foreman.model.job`, and its moves are the methods of `foreman.ledger.jobs`.
"""
