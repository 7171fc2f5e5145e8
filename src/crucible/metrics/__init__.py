"""Metrics, and the forms in which results are written out."""
