"""Sealed: the four oracles, and the verifier that runs them."""
