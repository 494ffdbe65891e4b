"""Running a command with few rights: bubblewrap, Landlock or sandbox-exec."""
