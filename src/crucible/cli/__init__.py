"""The command line. A command imports heavy libraries only as it runs, so `--help` is quick."""
