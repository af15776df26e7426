"""Running netgen as a user does: in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.helpers.paths import ROOT

NETGEN = (sys.executable, str(ROOT / "cli.py"))

SMALL_SPEC = """\
dims: {time: dynamic, features: 3, hidden: 4}
inputs:
  data: {shape: [batch, time, features]}
network:
  output: {class: linear, from: data, out_dim: hidden}
"""
BAD_SPEC = SMALL_SPEC.replace("from: data", "from: dta")

# Without the last two, Python itself would switch the C locale to UTF-8.
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def netgen(
    *arguments: str | Path, env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.CompletedProcess[bytes]:
    """Runs the command. `options` go to `subprocess.run`; output comes as bytes."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(
        [*NETGEN, *arguments], env={**os.environ, **(env or {})}, **options
    )


def output_of(*arguments: str | Path, **options: Any) -> bytes:
    """What a command prints, which must succeed without a message."""
    result = netgen(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, b""), result.stderr.decode()
    return result.stdout


def write_spec(folder: Path, text: str = SMALL_SPEC, name: str = "model.yaml") -> Path:
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path
