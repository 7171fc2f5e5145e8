"""The checks on a stretch. Sealed."""
