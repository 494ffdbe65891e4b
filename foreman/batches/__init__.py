"""Many jobs from one file, run by one process."""
