"""Writing never leaves half a file, and failing to write prints no traceback."""

import os
import resource
import signal
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pytest

import codegen
from codegen.commands.main import main
from tests.helpers.command_line import BAD_SPEC, NETGEN, netgen, output_of, write_spec

OLD_TEXT = "old = True\n"


@pytest.fixture
def spec(tmp_path: Path) -> Path:
    return write_spec(tmp_path)


@pytest.fixture
def old_file(tmp_path: Path) -> Path:
    path = tmp_path / "model.py"
    path.write_text(OLD_TEXT)
    return path


@pytest.fixture
def closed_pipe() -> Iterator[int]:
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def run_out_of_space() -> None:
    """Makes a process's writes fail part of the way through, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def names_in(folder: Path) -> list[str]:
    return sorted(os.listdir(folder))


def test_a_new_file_follows_the_umask(spec: Path) -> None:
    path = spec.with_suffix(".py")
    assert output_of("render", spec, "-o", path, umask=0o027) == b""
    assert path.read_text() == codegen.load(spec).render()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert names_in(spec.parent) == ["model.py", "model.yaml"]


def test_a_link_is_followed_and_the_mode_is_kept(spec: Path, old_file: Path) -> None:
    old_file.chmod(0o750)
    link = spec.with_name("link.py")
    link.symlink_to(old_file.name)
    output_of("render", spec, "-o", link)
    assert link.is_symlink()
    assert old_file.read_text() == codegen.load(spec).render()
    assert stat.S_IMODE(old_file.stat().st_mode) == 0o750


def test_a_named_pipe_is_written_and_not_replaced(spec: Path) -> None:
    pipe = spec.with_name("pipe")
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        output_of("render", spec, "-o", pipe)
        assert reader.read().decode() == codegen.load(spec).render()
    assert pipe.is_fifo()


def test_the_spec_is_never_overwritten(spec: Path) -> None:
    before = spec.read_bytes()
    result = netgen("render", spec, "-o", spec.name, cwd=spec.parent)
    assert result.returncode == 2
    assert b"model.yaml is the spec file" in result.stderr
    assert spec.read_bytes() == before


@pytest.mark.parametrize(
    "output, words", [("blocks.yaml", b"may be a spec"), ("new/", b"is a folder")]
)
def test_an_include_or_a_folder_is_no_output(spec: Path, output, words) -> None:
    spec.with_name("blocks.yaml").write_text("params: {drop: 0.1}")
    before = {path: path.read_bytes() for path in spec.parent.iterdir()}
    result = netgen("render", spec, "-o", output, cwd=spec.parent)
    assert result.returncode == 2 and words in result.stderr
    assert {path: path.read_bytes() for path in spec.parent.iterdir()} == before


def test_a_bad_spec_leaves_the_old_file(tmp_path: Path, old_file: Path) -> None:
    result = netgen("render", write_spec(tmp_path, BAD_SPEC), "-o", old_file)
    assert result.returncode == 2
    assert old_file.read_text() == OLD_TEXT


@pytest.mark.parametrize("output", ["absent/model.py", "model.yaml/model.py", "."])
def test_an_unwritable_path_is_one_line(spec: Path, output: str) -> None:
    result = netgen("render", spec, "-o", output, cwd=spec.parent)
    (message,) = result.stderr.decode().splitlines()
    assert result.returncode == 2
    assert message.startswith(f"netgen: error: cannot write {output}: ")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_behind_standard_output(spec: Path, unbuffered: str) -> None:
    env = {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    with spec.with_suffix(".py").open("wb") as file:
        result = netgen(
            "render", spec, env=env, stdout=file, preexec_fn=run_out_of_space
        )
    (message,) = result.stderr.decode().splitlines()
    assert result.returncode == 2
    assert message.startswith("netgen: error: cannot write standard output: ")


@pytest.mark.parametrize(
    "arguments", ["render model.yaml", "hash model.yaml", "--help", "--version"]
)
def test_a_closed_pipe_is_silent(spec: Path, closed_pipe: int, arguments: str) -> None:
    result = netgen(*arguments.split(), cwd=spec.parent, stdout=closed_pipe)
    assert (result.returncode, result.stderr) == (141, b"")


def test_an_unread_error_keeps_its_status(tmp_path: Path, closed_pipe: int) -> None:
    result = netgen("hash", write_spec(tmp_path, BAD_SPEC), stderr=closed_pipe)
    assert result.returncode == 2


def test_ctrl_c_is_silent() -> None:
    with subprocess.Popen(
        [*NETGEN, "render", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A background job inherits a disposition that ignores the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdin is not None
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(b"# comment\n" * 20_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, errors) == (130, b"")


def test_ctrl_c_while_writing_leaves_the_old_file(
    spec: Path, old_file: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def write_half(data: bytes, file: BinaryIO) -> None:
        file.write(data[: len(data) // 2])
        raise KeyboardInterrupt

    monkeypatch.setattr("codegen.files.write_content", write_half)
    assert main(["render", str(spec), "-o", str(old_file)]) == 130
    assert old_file.read_text() == OLD_TEXT
    assert names_in(spec.parent) == ["model.py", "model.yaml"]


def test_of_several_renders_to_one_file_one_wins(spec: Path, old_file: Path) -> None:
    sizes = [5, 600, 70_000]
    command = [*NETGEN, "render", str(spec), "-o", str(old_file), "--set"]
    processes = [subprocess.Popen([*command, f"hidden={size}"]) for size in sizes]
    assert [process.wait() for process in processes] == [0, 0, 0]
    whole_files = [codegen.load(spec, {"hidden": size}).render() for size in sizes]
    assert old_file.read_text() in whole_files
    assert names_in(spec.parent) == ["model.py", "model.yaml"]
