"""Confine a process, talk to it, limit it."""
