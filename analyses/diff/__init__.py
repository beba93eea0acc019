"""Features that differ between groups of samples, or follow a continuous variable."""
