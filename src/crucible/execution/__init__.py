"""Where jobs run: local worker processes, or a Dask cluster."""
