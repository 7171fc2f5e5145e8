"""Sealed: tasks, their references, and the inputs drawn for them."""
