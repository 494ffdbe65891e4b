"""The driver of `ask`: agy in print mode.

`driver.PrintDriver` owns the process, and `inputs` writes the files that it is to read. Sending
returns a `turn.PrintTurn`, which waits for agy to end. `reply` then judges what agy printed
against the transcript, as recovery does too.
"""
