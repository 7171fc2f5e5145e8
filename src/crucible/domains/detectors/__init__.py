"""What detectors on tables and on series have in common."""
