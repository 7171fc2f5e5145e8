"""Coding tasks and the solutions that a model wrote for them."""
