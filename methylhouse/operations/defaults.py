"""Defaults that the configuration file, the API and the commands share."""

from pathlib import Path

DEFAULT_CONFIG_PATH = Path("methylhouse.toml")
DEFAULT_RETRY_COUNT = 5
