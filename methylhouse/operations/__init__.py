"""Operating a warehouse: sync and its configuration file, scheduling, status, integrity checks and exports."""
