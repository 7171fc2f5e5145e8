"""Sealed: the tasks, and what their tests do on the base and with the reference."""
