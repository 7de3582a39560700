"""The `eigenage` command."""
