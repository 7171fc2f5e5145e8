"""One folder for each kind of system that Crucible verifies."""
