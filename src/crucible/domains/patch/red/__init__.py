"""Public: ways to pass a task's tests with a wrong patch."""
