"""Colour only on a terminal, and never with NO_COLOR."""

import os
import re
from contextlib import suppress

import pytest

from tests.helpers.command_line import BAD_SPEC, SMALL_SPEC, netgen, write_spec

pty = pytest.importorskip("pty")
COLOURS = re.compile(rb"\x1b\[[\d;]+m")
TERMINAL = {"TERM": "xterm", "NO_COLOR": ""}


def on_terminal(*arguments, **options):
    ours, theirs = pty.openpty()
    netgen(*arguments, stdout=theirs, stderr=theirs, **options)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):  # Linux ends it with an error
            shown += chunk
    return shown.replace(b"\r\n", b"\n")


@pytest.fixture
def folder(tmp_path):
    write_spec(tmp_path)
    write_spec(tmp_path, BAD_SPEC, "bad.yaml")
    write_spec(tmp_path, SMALL_SPEC.replace("hidden: 4", "hidden: 5"), "new.yaml")
    return tmp_path


@pytest.mark.parametrize(
    "command, painted",
    [
        ("hash bad.yaml", b"\x1b[1;31merror:\x1b[0m"),
        ("diff model.yaml new.yaml", b"\x1b[33m~ output\x1b[0m"),
        ("check model.yaml", b"\x1b[31m-# edited\x1b[0m"),
    ],
)
def test_a_terminal_gets_the_same_text_in_colour(folder, command, painted):
    source = (
        netgen("render", "model.yaml", cwd=folder).stdout if "check" in command else b""
    )
    (folder / "model.py").write_bytes(source + b"# edited\n")
    shown = on_terminal(*command.split(), env=TERMINAL, cwd=folder)
    piped = netgen(*command.split(), env=TERMINAL, cwd=folder)
    assert painted in shown
    assert COLOURS.sub(b"", shown) == piped.stdout + piped.stderr


@pytest.mark.parametrize("setting", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_switched_off(folder, setting):
    shown = on_terminal("hash", "bad.yaml", env=TERMINAL | setting, cwd=folder)
    assert b"error:" in shown and not COLOURS.search(shown)
