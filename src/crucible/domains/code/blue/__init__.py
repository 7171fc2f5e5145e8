"""Patches. They import nothing sealed."""
