"""Published and user-loaded linear formulas, which `score` and `forest` apply."""
