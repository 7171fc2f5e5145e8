"""The rounds of a run: red attacks, the oracles verify, blue hardens, the gate decides."""
