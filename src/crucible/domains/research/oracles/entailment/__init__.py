"""Models that say whether a text implies a sentence."""
