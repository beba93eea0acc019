"""An offline demonstration: a simulated cohort, every analysis, and the reports of the five papers."""

from methylhouse.demo.build import build_demo
from methylhouse.demo.dataset import load_demo_cohort

__all__ = ["build_demo", "load_demo_cohort"]
