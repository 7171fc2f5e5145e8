"""The red agent. It knows no domain, and nothing that is sealed."""
