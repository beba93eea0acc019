"""Methylation patterns associated with chromosomal instability, and the survival markers among them."""
