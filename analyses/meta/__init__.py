"""What the analyses share for combining cohorts that were fitted alone."""
