"""False claims and power on simulated cohorts with one confounder."""
