"""The proofs: that a pane is safe to type into, and that a request was delivered.

These modules decide, and do no I/O:

- pane: what speaks against a screen or a process
- delivery: whether a transcript shows our request, answered whole by the expected model
- turn: the state machine that applies both to an interactive turn, and says what to do next
- headless: whether what print mode printed agrees with the transcript

`evidence` reads the log and the transcript for them, and `screen_reader` follows a live screen.
`structured` checks a result against a JSON Schema, and `writes` lists the paths that a transcript
shows as written. `standalone` runs the proofs on workers that something else launched, and
`host_probe` restates such a result for the host foreman.
"""
