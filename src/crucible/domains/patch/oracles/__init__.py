"""Sealed: the checks on a patch."""
