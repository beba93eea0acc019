"""One package per analysis, built on shared statistics, preprocessing and figures."""
