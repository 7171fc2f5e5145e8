"""The visible check and the four oracles. Each module gives findings on one trial."""
