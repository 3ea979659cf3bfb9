"""Rewards from a file, a pipe or a child process, for `tropism reward` and `tropism monitor`."""
