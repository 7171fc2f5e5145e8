"""Sealed: the checks on a cited answer."""
