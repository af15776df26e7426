"""Each spec in golden/ renders to the file beside it, and that file is clean."""

import shutil
import subprocess
import sys
from pathlib import Path

import black
import pytest

import codegen
from codegen.commands.spec_files import find_specs, generated_path
from tests.helpers.command_line import netgen, output_of
from tests.helpers.paths import GOLDEN, ROOT

STREAMING = GOLDEN / "streaming"
FOLDERS = {
    GOLDEN: "tensorflow",
    GOLDEN / "torch": "torch",
    STREAMING: "tensorflow",
    STREAMING / "torch": "torch",
}
SPECS = [spec for folder in FOLDERS for spec in find_specs(folder)]
each_golden = pytest.mark.parametrize(
    "spec", SPECS, ids=lambda spec: str(spec.relative_to(GOLDEN))
)


@pytest.fixture
def copied_spec(tmp_path: Path) -> Path:
    for name in ("blstm_ctc.yaml", "blstm_ctc.py"):
        shutil.copy(GOLDEN / name, tmp_path)
    return tmp_path / "blstm_ctc.yaml"


@each_golden
def test_golden_is_up_to_date(spec: Path) -> None:
    expected = generated_path(spec).read_text(encoding="utf-8")
    target = FOLDERS[spec.parent]
    update = f"netgen check --update --target {target} {spec.parent}"
    stream = "time" if STREAMING in spec.parents else None
    update += f" --stream {stream}" if stream else ""
    assert (
        codegen.load(spec).render(target, stream=stream) == expected
    ), f"run: {update}"


@each_golden
def test_black_leaves_golden_unchanged(spec: Path) -> None:
    source = generated_path(spec).read_text(encoding="utf-8")
    assert black.format_str(source, mode=black.Mode()) == source


def test_goldens_pass_ruff() -> None:
    files = [str(generated_path(spec)) for spec in SPECS]
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", *files]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_no_generated_file_has_lost_its_spec() -> None:
    files = {file for folder in FOLDERS for file in folder.glob("*.py")}
    assert files == set(map(generated_path, SPECS))
    assert len(SPECS) == 2 * len([*find_specs(GOLDEN), *find_specs(STREAMING)])


def test_check_passes() -> None:
    assert output_of("check", "golden", cwd=ROOT) == b""
    assert output_of("check", "--target=torch", "golden/torch", cwd=ROOT) == b""


def test_check_fails_for_a_stale_file(copied_spec: Path) -> None:
    text = copied_spec.read_text(encoding="utf-8")
    copied_spec.write_text(text.replace("hidden: 1024", "hidden: 512"), "utf-8")
    result = netgen("check", copied_spec.parent)
    assert result.returncode == 1
    assert b"\n-HIDDEN_DIM = 1024\n" in result.stdout
    assert b"\n+HIDDEN_DIM = 512\n" in result.stdout


def test_check_fails_for_an_edited_file(copied_spec: Path) -> None:
    with generated_path(copied_spec).open("a") as file:
        file.write("# a note\n")
    result = netgen("check", copied_spec.parent)
    assert result.returncode == 1
    assert b"\n-# a note\n" in result.stdout


def test_check_fails_for_a_missing_file(copied_spec: Path) -> None:
    generated_path(copied_spec).unlink()
    result = netgen("check", copied_spec.parent)
    assert result.returncode == 1
    assert b"blstm_ctc.py is missing" in result.stderr
