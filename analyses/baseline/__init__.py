"""The baseline characteristics of a cohort: Table 1 of a paper."""
