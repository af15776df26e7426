"""Writing results and messages: UTF-8 with LF in any locale, and never half a file."""

import errno
import os
import sys
from argparse import ArgumentParser
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from codegen.commands.colour import MESSAGES, Style, coloured
from codegen.commands.command import SPEC_SUFFIXES, STANDARD_STREAM, CommandError
from codegen.files import Content, replace_files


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


def add_output_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default=STANDARD_STREAM,
        help="write FILE atomically, instead of standard output",
    )


def write_output(output: str, text: str | bytes, spec: str | None) -> None:
    """Writes what was made of `spec` to where `-o` says."""
    if output == STANDARD_STREAM:
        write_stdout(text)
    else:
        refuse_overwriting(output, spec=spec)
        write_file(Path(output), text)


def refuse_overwriting(output: str | Path, **read: str | Path | None) -> None:
    """`read` has the files that the command reads, by what they hold."""
    for role, path in read.items():
        if path and os.path.realpath(path) == os.path.realpath(output):
            raise CommandError(f"{output} is the {role} file: give -o another")
    if os.fspath(output).endswith(("/", os.sep)):
        raise CommandError(f"{output} is a folder: give -o a file")
    # Such as an included file. No command but `import` has a spec to write.
    if Path(output).suffix in SPEC_SUFFIXES and os.path.isfile(output):
        raise CommandError(f"{output} may be a spec or a part of one: give -o another")


def write_file(path: Path, text: str | Content) -> None:
    write_files({path: text})


def write_files(texts: Mapping[Path, str | Content]) -> None:
    """Writes all of the files or none: a failure keeps the old."""
    try:
        replace_files(
            {path: _encode(x) if isinstance(x, str) else x for path, x in texts.items()}
        )
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write {error.filename}: {error.strerror}"
        raise CommandError(message) from error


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
