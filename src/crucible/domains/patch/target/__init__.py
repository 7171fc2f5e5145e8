"""The patches under test."""
