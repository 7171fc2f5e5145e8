"""Crucible inside other tools. The names in each module's `__all__` are public."""
