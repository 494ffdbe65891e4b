"""Everything that we do with git: worktrees, snapshots and landing. It knows no agy and no checks.

The modules follow the life of a job:

- Start. `starting_points` chooses the base, and `job_setup` makes the worktree. The worktree has a
  git directory of its own (`job_repository`) that borrows the user's objects (`lending`).
  `worktree_include` copies ignored files in, and `access` lists what the sandbox must allow.
- Read the work. `snapshots` turns a folder into a tree, and `changes` compares that with the base.
  `patterns` and `ignored` find the protected files. `checkouts` makes clean copies for checks.
- Show it. `publishing` puts the work on the job's branch (`job_branch`), without anything that
  the user has not committed (`private_files`).
- Finish. `landing` merges the work or backs it up. After a conflict, `rebasing` moves it onto the
  user's current files. Both use `merging`.

All of them run git through `command`, and `formats` parses its output. `workspaces` holds our own
files for a job. `bases` and `provenance` tell the user's commits from ours, and `linked_worktrees`
supports the jobs of older releases.

A `submodule` argument is a path from the top of the checkout. "" means the repository itself.
"""
