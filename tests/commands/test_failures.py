"""Each command that writes, when writing fails: whole files, one line, no traceback."""

import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from codegen.commands.main import main
from tests.helpers.command_line import NETGEN, netgen, write_spec
from tests.returnn.importer.case import linear
from tests.returnn.importer.importing import write_source

OLD = b"old = True\n"
# Where TensorFlow uses oneDNN it says so as it loads, at any log level.
ONEDNN_NOTICE = re.compile(
    r"^(WARNING: All log messages before absl|.*\] oneDNN custom operations are on).*\n",
    re.MULTILINE,
)
# Each command, and the file that it writes.
WRITERS = {
    "render": ("render model.yaml -o model.py", "model.py"),
    "check": ("check --update model.yaml", "model.py"),
    "graph": ("graph model.yaml -o model.dot", "model.dot"),
    "schema": ("schema -o schema.json", "schema.json"),
    "import": ("import net.json -o net.yaml", "net.yaml"),
    "run": ("run model.yaml -o out.npz", "out.npz"),
    "convert to weights": ("convert model.yaml given.001 out.npz", "out.npz"),
    "convert to a checkpoint": ("convert model.yaml w.npz out.001", "out.001.index"),
}
PRINTERS = [
    *(f"{name} model.yaml" for name in "render hash dims summary graph run".split()),
    "check model.yaml",
    "diff model.yaml model.yaml",
    "schema",
    "import net.json",
]


def each(name, cases):
    """A process takes a second, and several if it imports TensorFlow."""
    quick = ["render"] if cases is WRITERS else [c for c in cases if c[:3] != "run"]
    marked = [
        case if case in quick else pytest.param(case, marks=pytest.mark.slow)
        for case in cases
    ]
    return pytest.mark.parametrize(name, marked)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_spec(tmp_path)
    write_source(tmp_path, {"output": linear()})
    Path("model.py").write_bytes(OLD)
    return tmp_path


def prepared(writer):
    """The command's arguments, with its inputs and an old result in place."""
    arguments, written = WRITERS[writer]
    if writer.startswith("convert"):
        weights = {"output.weight": np.ones([3, 4]), "output.bias": np.ones([4])}
        np.savez("w.npz", **weights)
        assert main("convert model.yaml w.npz given.001".split()) == 0
    Path(written).write_bytes(OLD)
    return arguments.split()


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def messages(errors):
    return ONEDNN_NOTICE.sub("", errors.decode()).splitlines()


def assert_cannot_write(status, errors):
    (message,) = messages(errors)
    assert status == 2 and message.startswith("netgen: error: cannot write ")


def start(*command, **options):
    return subprocess.Popen(command, stderr=subprocess.PIPE, **options)


def after(statements):
    """netgen, in a process that runs `statements` first."""
    program = "import sys; from codegen.commands.main import main\n"
    return sys.executable, "-c", f"{program}{statements}\nsys.exit(main())"


@each("writer", WRITERS)
def test_a_full_disk(writer):
    arguments, before = prepared(writer), contents()
    result = netgen(
        *arguments,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
    )
    assert_cannot_write(result.returncode, result.stderr)
    assert contents() == before


@each("writer", WRITERS)
def test_a_read_only_folder(writer, folder):
    arguments, before = prepared(writer), contents()
    # Root may write anywhere, unless it gives up that capability.
    as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    folder.chmod(0o555)
    try:
        result = subprocess.run([*as_user, *NETGEN, *arguments], capture_output=True)
    except FileNotFoundError:
        pytest.skip("root needs setpriv")
    finally:
        folder.chmod(0o755)
    assert_cannot_write(result.returncode, result.stderr)
    assert contents() == before


def interrupted_at(event, condition="True"):
    """Statements that send the process a real SIGINT at the first such audit event."""
    return (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def hook(event, arguments, sent=[]):\n"
        f"    if event == {event!r} and not sent and {condition}:\n"
        f"        sent.append(1); signal.raise_signal({int(signal.SIGINT)})\n"
        "sys.dont_write_bytecode = True; sys.addaudithook(hook)"
    )


@each("writer", WRITERS)
def test_ctrl_c_when_the_draft_is_written(writer):
    arguments, before = prepared(writer), contents()
    command = [*after(interrupted_at("os.rename")), *arguments]
    result = subprocess.run(command, capture_output=True)
    assert (result.returncode, messages(result.stderr)) == (130, [])
    assert contents() == before


def test_ctrl_c_while_the_compiler_is_imported():
    statements = interrupted_at("import", "arguments[0] == 'yaml'")
    command = [*after(statements), "hash", "model.yaml"]
    result = subprocess.run(command, capture_output=True)
    assert (result.returncode, result.stderr) == (130, b"")


@each("writer", WRITERS)
def test_two_runs_at_once_leave_what_one_does(writer):
    arguments = prepared(writer)
    processes = [start(*NETGEN, *arguments) for _ in range(2)]
    for process in processes:
        said = messages(process.communicate()[1])
        assert not any("error" in line for line in said) and process.returncode == 0
    together = contents()
    assert main(prepared(writer)) == 0
    assert together == contents() and together[Path(WRITERS[writer][1])] != OLD


@each("arguments", PRINTERS)
def test_a_closed_pipe_and_a_full_device(arguments, monkeypatch, capfd):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert (main(arguments.split()), capfd.readouterr().err) == (141, "")
    if os.path.exists("/dev/full"):
        with open("/dev/full", "w") as device:
            monkeypatch.setattr(sys, "stdout", device)
            assert main(arguments.split()) == 2
        assert "error: cannot write standard output" in capfd.readouterr().err


def test_import_writes_both_files_or_neither(monkeypatch):
    monkeypatch.setattr("codegen.commands.importing._weights", lambda *_: b"new")
    before = contents()
    arguments = "import net.json --checkpoint c --weights w.npz -o absent/net.yaml"
    assert main(arguments.split()) == 2
    assert contents() == before


def test_no_room_for_temporary_files_is_one_line(monkeypatch, capfd):
    Path("net.config").write_text("network = {}")
    with monkeypatch.context() as patch:  # pytest needs temporary files too
        patch.setattr("tempfile.tempdir", "absent")
        assert main("import net.config --execute".split()) == 2
    message = capfd.readouterr().err.splitlines()[-1]
    assert message.startswith("netgen: error: ") and "absent" in message
