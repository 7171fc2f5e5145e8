"""Published task layouts. Each reader rewrites a row in our own layout, which `own` reads."""
