"""Writing results and messages: UTF-8 with LF in any locale, and never half a file."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from codegen.commands.colour import MESSAGES, Style, coloured
from codegen.commands.command import CommandError


def report(message: object) -> None:
    """Prints a message to standard error."""
    with suppress(OSError):  # there is nowhere left to say that this failed
        _write_stream(sys.stderr, coloured(f"{message}\n", MESSAGES, sys.stderr))


def write_stdout(text: str | bytes, style: Style = ()) -> None:
    """`style` colours the text, if it goes to a terminal."""
    if isinstance(text, str):
        text = coloured(text, style, sys.stdout)
    try:
        _write_stream(sys.stdout, text)
    except BrokenPipeError:
        raise  # the reader has seen enough, as `head` does: that needs no message
    except OSError as error:
        raise CommandError(f"cannot write standard output: {error.strerror}") from error


def write_file(path: Path, text: str | bytes) -> None:
    """Replaces a file in one step, so that a failure leaves the old one as it was."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(_encode(text))  # a pipe or a device must not be replaced
        else:
            _replace(Path(os.path.realpath(path)), _encode(text))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from error


def _replace(path: Path, data: bytes) -> None:
    # A temporary folder, because a temporary file would ignore the umask.
    with TemporaryDirectory(dir=path.parent, prefix=".netgen-") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(data)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)


def _write_stream(stream: TextIO | None, text: str | bytes) -> None:
    if stream is None or stream.closed:
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    remaining = _encode(text)
    try:
        while remaining:  # under PYTHONUNBUFFERED a write may take only a part
            remaining = remaining[stream.buffer.write(remaining) :]
        stream.buffer.flush()
    except OSError:
        # Python would flush an open stream again at exit, and print that failure.
        with suppress(OSError):
            stream.close()
        raise


def _encode(text: str | bytes) -> bytes:
    if isinstance(text, bytes):
        return text
    return text.encode("utf-8", "backslashreplace")  # a file's name may be any bytes
