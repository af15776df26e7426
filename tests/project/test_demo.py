"""What `make demo` runs."""

import runpy
from pathlib import Path

import pytest

from tests.helpers.paths import ROOT


def test_the_demo_prints_the_pooled_batch(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    assert "probs: shape (2, 3, 5), lengths [3 2]" in capsys.readouterr().out
    assert (tmp_path / "build" / "tagger.py").is_file()
