"""The durable record of turns, jobs, batches and quota, shared by any number of processes.

`store.Ledger` is the way in. It is one SQLite connection (`database`), with an attribute for each
table: `turns`, `jobs`, `batches` and `quota`. Each table's module spells out how the types of
`foreman.model` map to its columns, and `migrations` has every released format.
`store.Names` finds what a name stands for in a repository.

Rows are ordered by a sequence number, because the clock can be set back.
"""
