"""Everything that we do with git: worktrees, snapshots and landing. It knows no agy and no checks.

The modules follow the life of a job:

- Start. `starting_points` chooses the base, with `earlier_jobs`, and `job_setup` makes the
  worktree. The worktree has a git directory of its own (`job_repository`) that borrows the user's
  objects (`lending`, `gc_protection`). `worktree_include` copies ignored files in, `setup_files`
  adds the set-up's to the base, and `access` lists what the sandbox must allow.
- Read the work. `snapshots` turns a folder into a tree, and `changes` compares that with the base,
  allowing for the worker's own git (`workers_index`, `upstream`). `patterns` and `ignored` find the
  protected files, and `conflicts` any markers. `checkouts` makes clean copies for checks.
- Show it. `patches` prints it. `publishing` puts it on the job's branch (`job_branch`), without
  anything that the user has not committed (`private_files`).
- Merge it. `landing` makes the commit, and `fast_forward` moves the user's branch, with the `hooks`
  that are theirs. After a conflict, `rebasing` moves the work onto the user's current files. Both
  use `merging`, and both can be undone (`journal`, `stray_processes`).
- Keep it. `unsaved_work` tells what removing a worktree would lose, and `backups` and
  `ignored_work` save that.

All of them run git through `command`, and `formats` parses its output. `filters` keeps the user's
filters theirs. `workspaces` holds our own files for a job. `bases` and `provenance` tell the user's
commits from ours, and `linked_worktrees` supports the jobs of older releases.

A `submodule` argument is a path from the top of the checkout. "" means the repository itself.
"""
