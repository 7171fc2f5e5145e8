"""Anomaly detectors on time series."""
