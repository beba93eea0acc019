"""Filters and transforms that are applied between the stored matrices and an analysis."""
