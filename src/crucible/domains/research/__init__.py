"""Research agents: cited answers, logged or live."""
