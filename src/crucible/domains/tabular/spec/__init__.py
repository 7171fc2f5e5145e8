"""The labelled rows, and what is set with them. Sealed."""
