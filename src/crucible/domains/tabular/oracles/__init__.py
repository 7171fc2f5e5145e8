"""The checks on a row. Sealed."""
