"""Many jobs from one file, run by one process. `api.batch` is the way in.

Storing a batch:
    reading     turns JSON Lines or a Markdown checklist into raw lines
    lines       checks them all, and gives each its defaults and a key that survives edits
    identity    finds the earlier batch and the earlier jobs that they continue
    checklists  recognises a Markdown item that was saved in another way, or gained a note
    storing     makes each line a job in the ledger, queued if it has work left
    follow_ups  says which ended lines have work left, and what to send them

Running it:
    run         is the loop that starts lines on a thread pool and yields their results
    lanes       works out the model and the folder that each line needs
    queue       says which line may start next
    pauses      says which lanes must wait for their quota

What other processes read of a batch is in `jobs.batch_summary`. The package's name is plural
because `foreman.batch` is the library's function.
"""
