"""What every room may use. It knows no secret."""
