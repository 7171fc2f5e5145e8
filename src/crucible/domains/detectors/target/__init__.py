"""The models that a detector is made of."""
