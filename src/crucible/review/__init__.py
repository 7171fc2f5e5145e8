"""What becomes of an artifact in `review`: a debate between models, and then a person."""
