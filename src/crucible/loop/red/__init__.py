"""The red agent and its catalog. It knows no domain, and nothing that is sealed."""
