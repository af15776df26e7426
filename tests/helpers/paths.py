"""The folders that tests read."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "golden"
SPECS = ROOT / "tests" / "specs"
FAULTS = ROOT / "tests" / "faults"
