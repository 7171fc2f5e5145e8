"""A copy of a repository, its diffs and its test runner, for every room."""
