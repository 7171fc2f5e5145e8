"""From a task in plain words to a spec. It never sees a submission."""
