"""How much quota is left, and which worker kind should take which role.

The "host foreman" is the orchestrator that we can work under. Its config, snapshot and planning
rules set the formats used here, and its own state is only ever read.

Measuring: `readings` asks the local agy and `remote` asks other machines over ssh. Both store
what they read in the ledger. `measure` writes the result in the format that `snapshot` reads.
`history` loads the stored readings, and `pace` turns them into a pace of use and a cost per job.

Planning: `plan` checks its arguments and gathers the inputs, and `planner` picks a worker kind
for each role. `round_context` reads the risk evidence, and `host` the host's holds and ratings.

The config: `profile` reads the part that a launch needs, and `proposals` makes a new worker kind
from the account's models. `records` holds the types of the results, and `times` parses dates.

Every `run` imports `profile` and `host`, so those two must not load pydantic.
"""
