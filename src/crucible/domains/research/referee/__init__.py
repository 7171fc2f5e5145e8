"""Sealed: the truth about attacks, for measuring only."""
