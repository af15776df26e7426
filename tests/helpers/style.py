"""What every generated file has to pass."""

import subprocess
import sys

import black


def assert_well_formed(source):
    """black leaves it unchanged, and ruff finds nothing."""
    assert black.format_str(source, mode=black.Mode()) == source
    rules = ["--isolated", "--select", "E4,E7,E9,F,B,W", "--stdin-filename", "model.py"]
    ruff = subprocess.run(
        [sys.executable, "-m", "ruff", "check", *rules],
        input=source.encode(),
        capture_output=True,
    )
    assert ruff.returncode == 0, ruff.stdout.decode() + ruff.stderr.decode()
