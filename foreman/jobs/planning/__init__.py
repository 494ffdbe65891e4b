"""From options to a LaunchPlan. Nothing here writes a file or a row."""
