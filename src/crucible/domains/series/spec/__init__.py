"""The labelled series, the injected anomalies, and what is set with them. Sealed."""
