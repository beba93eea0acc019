"""Absolute paths that tests in any directory use."""

from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]
FIXTURE_DIRECTORY = PROJECT_ROOT / "tests" / "fixtures"
