"""The proofs. `pane`, `delivery`, `headless` and `turn` do no I/O; `evidence` gathers for them."""
