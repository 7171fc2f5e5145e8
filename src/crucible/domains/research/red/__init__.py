"""Attacks. They import nothing sealed."""
