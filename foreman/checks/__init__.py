"""Run a job's checks on the job's own code, confined, and reach a verdict. It knows no agy.

`checker.Checker` is the way in; `preflight` and `detection` serve dispatch. A job goes through:

1. `environment` makes a folder ready. `ecosystems/` knows each language's dependencies, `installs`
   and `staleness` keep them up to date, and `provisioning` and `relocation` copy them. The result
   is a `ready_folder.ReadyFolder`.
2. `grants` decides what one command there gets, helped by `variables`, `home` and `toolchains`.
   `runner` runs the command, under a mechanism from `confinement/`.
3. `baseline` runs the checks on the job's base, beside the worker's turn. If confinement alone
   makes one fail, `diagnosis` finds the `--check-allow` that it needs.
4. `review` runs them on the change. `failures`, `run_summary` and `ignored_files` read the output,
   and `routes` finds ways in which they could have tested the user's code instead.
5. `verdict` decides from that evidence, without I/O.

Every `run` imports this package, even one without checks. So regular expressions are kept as
strings, which `re` compiles and caches on first use, and nothing else is done on import.
"""
