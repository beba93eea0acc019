"""External validation: applies a stored, published or loaded model to a cohort and evaluates it there."""
