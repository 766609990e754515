"""Git: the worktree, snapshots, set-up and the merge."""
