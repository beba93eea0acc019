"""Over-representation of a list of genes or CpGs in gene sets, CpG islands and region sets, against its background."""
