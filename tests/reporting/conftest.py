from stored_runs import stored  # noqa: F401
