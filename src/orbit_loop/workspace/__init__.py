"""Git: the worktree, snapshots, the branch and the merge."""
