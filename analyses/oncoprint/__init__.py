"""The mutated genes of a cohort: frequencies, co-occurrence, exclusivity, and differences between groups."""
