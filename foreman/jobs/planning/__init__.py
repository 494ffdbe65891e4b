"""From a job's options to a LaunchPlan. Nothing here writes a file of the user's or a row.

`history` reads what the ledger knows of the dispatch, and `follow_up` what it continues and
inherits. `resolve` fills in the defaults and fixes the checks, with `roles` for the host foreman's
seats. `folder` says where the worker works and what it needs there, and has `turns` plan the rest.
"""
