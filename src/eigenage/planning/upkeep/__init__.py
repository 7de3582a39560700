"""Looking after a study from outside the workflow: `check`, `status` and `prune`."""
