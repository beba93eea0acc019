"""Plotting functions shared by the reports. `draw_*` draws on existing axes; `plot_*` returns a new figure."""
