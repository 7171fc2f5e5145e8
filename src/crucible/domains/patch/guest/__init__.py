"""Runs beside a repository's tests. It is copied there, and needs only Python 3.8."""
