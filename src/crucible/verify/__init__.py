"""From artifacts to verdicts: the driver, the judge, the router and replay."""
