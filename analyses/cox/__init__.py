"""Cox regression and Kaplan-Meier estimates of named variables."""
