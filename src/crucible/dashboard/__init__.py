"""The dashboard: pages rendered on the server from a store."""
