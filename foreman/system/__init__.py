"""Helpers for the operating system. Nothing here knows about agy, turns or jobs.

- paths: where our files, agy's and the host foreman's are
- cache: slow answers, kept on disk for a day
- trees: copying and removing folders that untrusted code may have written
- logs: each turn's diagnostic log
- spawning: starting a child process with a mark in its environment
- processes: finding and ending every process that carries a mark
- marks: the values that spawning and processes share
- waiting: deadlines, cancellation and polling
- credentials: telling secrets from ordinary variables and settings
- text, durations, piped: printing safely, parsing durations and reading stdin
- lazy: heavy third-party libraries, imported on first use

Every command imports most of this package, so its modules do next to no work at import.
"""
