"""`render`, `hash`, and what all commands share: help, `--set` and messages."""

import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import codegen
from codegen.commands.command import Command
from codegen.commands.dispatch import COMMANDS, build_parser
from tests.helpers.command_line import (
    ASCII_LOCALE,
    BAD_SPEC,
    SMALL_SPEC,
    netgen,
    output_of,
    write_spec,
)
from tests.helpers.paths import GOLDEN


@pytest.mark.parametrize("flags", [[], ["-o", "-"], ["--target", "tensorflow"]])
def test_render_prints_what_the_library_renders(
    tmp_path: Path, flags: list[str]
) -> None:
    spec = write_spec(tmp_path)
    assert output_of("render", spec, *flags).decode() == codegen.load(spec).render()


def test_render_without_the_optimizer(tmp_path: Path) -> None:
    spec = write_spec(tmp_path)
    expected = codegen.load(spec).render(optimize=False)
    assert output_of("render", spec, "--no-optimize").decode() == expected


def test_hash_prints_one_line_that_the_generated_file_repeats(tmp_path: Path) -> None:
    spec = write_spec(tmp_path)
    network = codegen.load(spec)
    assert output_of("hash", spec).decode() == f"{network.hash}\n"
    assert f'"{network.hash}"' in network.render()


def test_set_equals_editing_the_spec_and_the_last_value_wins(tmp_path: Path) -> None:
    spec = write_spec(tmp_path)
    text = SMALL_SPEC.replace("features: 3, hidden: 4", "features: 5, hidden: 6")
    edited = write_spec(tmp_path, text, "edited.yaml")
    flags = ["--set", "hidden=9", "--set", "features=5", "--set", "hidden=6"]
    assert output_of("hash", spec, *flags) == output_of("hash", edited)
    assert output_of("hash", spec) != output_of("hash", edited)


def test_a_wrong_value_says_if_it_is_from_set() -> None:
    spec = GOLDEN / "conformer.yaml"
    result = netgen("hash", spec, "--set", "drop=2")
    assert b"note: the value is from `--set drop`" in result.stderr
    assert b"is from" not in netgen("hash", spec, "--set", "heads=7").stderr


def test_set_takes_one_value(tmp_path: Path) -> None:
    result = netgen("hash", write_spec(tmp_path), "--set", "hidden=6,features=5")
    assert result.returncode == 2
    assert b"a --set of its own" in result.stderr


def test_set_of_an_unknown_name_is_an_error(tmp_path: Path) -> None:
    result = netgen("hash", write_spec(tmp_path), "--set", "hiden=6")
    assert result.returncode == 2
    assert b"did you mean `hidden`" in result.stderr


def test_standard_input_finds_includes_in_the_working_folder(tmp_path: Path) -> None:
    dims, rest = SMALL_SPEC.split("\n", 1)
    write_spec(tmp_path, dims, "sizes.yaml")
    piped = f"include: [sizes.yaml]\n{rest}".encode()
    expected = output_of("hash", write_spec(tmp_path))
    assert output_of("hash", "-", input=piped, cwd=tmp_path) == expected


def test_errors_name_standard_input() -> None:
    result = netgen("render", "-", input=BAD_SPEC.encode())
    assert result.returncode == 2
    assert result.stderr.startswith(b"<stdin>:5:")


@pytest.mark.parametrize("command", ["render", "hash", "check"])
def test_a_bad_spec_prints_only_its_diagnostics(tmp_path: Path, command: str) -> None:
    spec = write_spec(tmp_path, BAD_SPEC)
    with pytest.raises(codegen.SpecError) as raised:
        codegen.load(spec)
    result = netgen(command, spec)
    assert (result.returncode, result.stdout) == (2, b"")
    assert result.stderr.decode() == f"{raised.value}\n"


@pytest.mark.parametrize("command", ["render", "hash", "check"])
def test_a_missing_spec_is_named(tmp_path: Path, command: str) -> None:
    result = netgen(command, "absent.yaml", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"absent.yaml" in result.stderr
    assert b"Traceback" not in result.stderr


def test_a_warning_goes_to_standard_error_and_does_not_fail(tmp_path: Path) -> None:
    spec = write_spec(tmp_path, SMALL_SPEC + "  unused: tanh(data)\n")
    result = netgen("hash", spec)
    assert result.returncode == 0
    assert result.stdout.decode() == f"{codegen.load(spec).hash}\n"
    assert result.stderr.decode().count(": warning: ") == 1


@pytest.mark.parametrize("env", [ASCII_LOCALE, {"PYTHONIOENCODING": "latin-1"}])
def test_output_is_utf8_in_any_locale(tmp_path: Path, env: dict[str, str]) -> None:
    spec = write_spec(tmp_path, f"description: Größe 音声\n{SMALL_SPEC}")
    printed = output_of("render", spec, env=env)
    output_of("render", spec, "-o", tmp_path / "model.py", env=env)
    assert "Größe 音声".encode() in printed
    assert (tmp_path / "model.py").read_bytes() == printed
    assert output_of("check", spec, env=env) == b""

    write_spec(tmp_path, BAD_SPEC.rstrip() + "  # Größe 音声\n")
    assert "Größe 音声".encode() in netgen("hash", spec, env=env).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: COMMAND"),
        ("rendre model.yaml", "invalid choice"),
        ("render", "required: SPEC"),
        ("render model.yaml --target paddle", "invalid choice"),
        ("render model.yaml --no-opt", "unrecognized arguments"),
        ("hash model.yaml --set hidden", "expected NAME=VALUE"),
        ("hash model.yaml --set =4", "expected NAME=VALUE"),
    ],
)
def test_bad_usage_exits_2(arguments: str, message: str) -> None:
    result = netgen(*arguments.split())
    assert (result.returncode, result.stdout) == (2, b"")
    assert message in result.stderr.decode()


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_help_shows_examples_that_parse(command: Command) -> None:
    assert command.examples[0] in output_of("--help").decode()
    help_text = output_of(command.name, "--help").decode()
    for example in command.examples:
        assert example in help_text
        _, *arguments = shlex.split(example.partition(" < ")[0])
        assert build_parser().parse_args(arguments).run is command.run


def test_version_is_the_same_from_both_entry_points(tmp_path: Path) -> None:
    expected = f"netgen {metadata.version('netgen')}\n".encode()
    as_module = [sys.executable, "-m", "codegen", "--version"]
    assert output_of("--version") == expected
    assert subprocess.check_output(as_module, cwd=tmp_path) == expected


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("hash", {"jinja2", "black", "numpy", "tensorflow", "importlib.metadata"}),
        ("render", {"numpy", "tensorflow"}),
    ],
)
def test_start_up_is_light(tmp_path: Path, command: str, unwanted: set[str]) -> None:
    result = netgen(command, write_spec(tmp_path), env={"PYTHONPROFILEIMPORTTIME": "1"})
    lines = result.stderr.decode().splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert result.returncode == 0
    assert "yaml" in imported
    assert not imported & unwanted
