"""Runs, artifacts and verdicts in a SQL database."""
