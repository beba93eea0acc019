"""Epigenetically silenced genes: promoters methylated in a subset of tumors, which then have lower expression."""
