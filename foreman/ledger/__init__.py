"""The durable record of jobs, turns, batches and quota, shared by any number of processes."""
