"""The truth about attacks and controls, for measurement only. Nothing here ever votes."""
