"""Replacing files, so that a failure leaves the old ones as they were."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

# Bytes, or for what is too large for memory, a function that writes them.
Content = bytes | Callable[[BinaryIO], object]


def replace_files(contents: Mapping[Path, Content]) -> None:
    """Writes all of the files or none. Links and permissions are kept.

    Old and new files never stand together. The last is the first to go and the last to
    come, so it can vouch for the others even if the process is killed.

    Raises:
        OSError: Its `filename` is the path that could not be written.
    """
    with ExitStack() as folders, ExitStack() as undo:
        drafts = {}
        for path, data in contents.items():
            with _writing(path):
                if path.exists() and not path.is_file():
                    _write(path, data)  # a pipe or a device must stay
                else:
                    drafts[path] = _draft(_real(path), data, folders)
        is_set = len(drafts) > 1  # a single file is replaced in one step
        for path, draft in reversed(drafts.items()):
            if is_set and path.exists():
                _move(path, _real(path), draft.with_name("old"), undo)
        for path, draft in drafts.items():
            _move(path, draft, _real(path), undo)
        undo.pop_all()


def replace_folder(path: Path, draft: Path) -> None:
    """The old folder, if there is one, ends up beside where the draft was."""
    with ExitStack() as undo:
        if path.exists():
            _move(path, path, draft.with_name(f"{draft.name}.old"), undo)
        _move(path, draft, path, undo)
        undo.pop_all()


def _draft(path: Path, data: Content, folders: ExitStack) -> Path:
    # A temporary folder, because a temporary file would ignore the umask.
    folder = TemporaryDirectory(dir=path.parent, prefix=".netgen-")
    draft = Path(folders.enter_context(folder), "new")
    _write(draft, data)
    with suppress(FileNotFoundError):
        shutil.copymode(path, draft)
    return draft


def _write(path: Path, data: Content) -> None:
    if isinstance(data, bytes):
        path.write_bytes(data)
    else:
        with path.open("wb") as file:
            data(file)


def _move(path: Path, source: Path, destination: Path, undo: ExitStack) -> None:
    with _writing(path):
        source.replace(destination)
    undo.callback(destination.replace, source)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = path
        raise


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` has its own error for a link loop
