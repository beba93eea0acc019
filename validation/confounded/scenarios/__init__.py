"""One module per group of analyses, each with a tuple `SCENARIOS`."""
