"""Directories that tests read from."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
CASE_DIRECTORY = ROOT / "tests" / "cases"
FIXTURE_DIRECTORY = ROOT / "tests" / "fixtures"
