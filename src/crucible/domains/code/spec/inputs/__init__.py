"""Where test inputs come from, and which of them the task allows."""
