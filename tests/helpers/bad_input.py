"""Damaged files, and the check that a command takes or refuses them cleanly."""

import io
import warnings
from contextlib import redirect_stderr
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from codegen.commands.main import main

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 99\n"
WEB_PAGE = b"\n<!DOCTYPE html>\n<html><title>Sign in</title></html>\n"
# How editors save a text, all of which must read alike.
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def examples(count):
    """The examples of a test share its folder, and each writes its files anew."""
    shared_folder = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(max_examples=count, suppress_health_check=shared_folder)


@st.composite
def damaged(draw, data):
    """With some bytes changed, left out or added, and perhaps cut short."""
    changed, random = bytearray(data), draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 3))):
        start, new = random.randrange(len(changed)), draw(st.binary(max_size=2))
        changed[start : start + draw(st.just(len(new)) | st.integers(0, 2))] = new
    is_cut = random.random() < 0.1
    return bytes(changed[: random.randrange(len(changed))] if is_cut else changed)


def files_here():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def outcome(*arguments):
    """The error of a command, which has then changed no file, or None if it works."""
    before, stderr = files_here(), io.TextIOWrapper(io.BytesIO(), "utf-8")
    with redirect_stderr(stderr), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        status = main(arguments)
    if status == 0:
        return None
    message = stderr.buffer.getvalue().decode()
    assert status == 2 and "error: " in message and not message.endswith(": \n")
    assert message.replace("\n", "").isprintable()
    assert files_here() == before
    return message
