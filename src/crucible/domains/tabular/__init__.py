"""Fraud models, and other detectors on the rows of a table."""
