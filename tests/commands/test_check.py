"""`netgen check`: which files it looks at, what it prints, and `--update`."""

import shlex
from pathlib import Path

import pytest

import codegen
from tests.helpers.command_line import (
    BAD_SPEC,
    SMALL_SPEC,
    netgen,
    output_of,
    write_spec,
)


@pytest.fixture
def generated(tmp_path: Path) -> Path:
    """An up-to-date model.py, beside its spec."""
    path = tmp_path / "model.py"
    path.write_text(codegen.load(write_spec(tmp_path)).render(), encoding="utf-8")
    return path


def test_a_difference_is_a_unified_diff(generated: Path) -> None:
    edited = generated.read_text() + "edited = True"
    generated.write_text(edited)
    result = netgen("check", ".", "model.yaml", cwd=generated.parent)
    diff = result.stdout.decode()
    assert result.returncode == 1
    assert diff.startswith("--- model.py\ton disk\n+++ model.py\trendered\n@@ ")
    assert diff.endswith("\n-edited = True\n\\ No newline at end of file\n")
    assert result.stderr.decode().splitlines() == [
        "model.py differs from what model.yaml renders to",
        "to update, run: netgen check --update model.yaml",
    ]
    assert generated.read_text() == edited


def test_the_printed_command_updates_with_the_same_flags(tmp_path: Path) -> None:
    write_spec(tmp_path, name="my model.yml")
    check = ("check", tmp_path, "--set", "hidden=2 * features", "--no-optimize")
    result = netgen(*check)
    assert result.returncode == 1
    assert b"my model.py is missing" in result.stderr

    _, update = result.stderr.decode().split("to update, run: netgen ")
    assert "--no-optimize" in update
    assert netgen(*shlex.split(update)).returncode == 0
    assert output_of(*check) == b""


def test_crlf_is_neither_stale_nor_rewritten(generated: Path) -> None:
    checkout = generated.read_bytes().replace(b"\n", b"\r\n")
    generated.write_bytes(checkout)
    assert output_of("check", generated.parent) == b""
    assert output_of("check", "--update", generated.parent) == b""
    assert generated.read_bytes() == checkout


def test_a_file_that_is_not_utf8_differs(generated: Path) -> None:
    generated.write_bytes(generated.read_bytes() + b"# Gr\xf6\xdfe\n")
    result = netgen("check", generated.parent)
    assert result.returncode == 1
    assert b"\n-# Gr" in result.stdout


def test_an_include_is_skipped_in_a_folder_but_not_by_name(generated: Path) -> None:
    include = write_spec(generated.parent, "dims: {model: 8}\n", "common.yaml")
    assert output_of("check", generated.parent) == b""
    assert netgen("check", include).returncode == 2


def test_a_misspelt_network_is_not_taken_for_an_include(generated: Path) -> None:
    write_spec(generated.parent, SMALL_SPEC.replace("network:", "netwrok:"))
    result = netgen("check", generated.parent)
    assert result.returncode == 2
    assert b"netwrok" in result.stderr


@pytest.mark.parametrize("text", [BAD_SPEC, "network: [unclosed\n"])
def test_a_bad_spec_does_not_stop_the_others(tmp_path: Path, text: str) -> None:
    write_spec(tmp_path, text, "bad.yaml")
    write_spec(tmp_path, name="good.yaml")
    result = netgen("check", "--update", ".", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.startswith(b"bad.yaml:")
    assert result.stderr.endswith(b"updated good.py\n")
    assert [path.name for path in tmp_path.glob("*.py")] == ["good.py"]


def test_a_folder_without_specs_is_an_error(tmp_path: Path) -> None:
    result = netgen("check", tmp_path)
    assert result.returncode == 2
    assert b"holds no spec" in result.stderr


@pytest.mark.parametrize("path", ["model.py", "-", "absent"])
def test_only_specs_and_folders_are_accepted(generated: Path, path: str) -> None:
    result = netgen("check", "--update", path, cwd=generated.parent)
    assert result.returncode == 2
    assert b"neither a folder nor a .yaml file" in result.stderr
