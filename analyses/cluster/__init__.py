"""Consensus clustering of methylation or expression, with a test of k against a unimodal null."""
