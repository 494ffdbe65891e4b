"""The operating system: paths, processes, waiting and text."""
