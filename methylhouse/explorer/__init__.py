"""The web application of `methylhouse serve`. It renders what `Warehouse.explore` returns, and computes nothing."""
