"""Replacing files, so that a failure leaves the old ones as they were."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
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
    with ExitStack() as folders:
        drafts = {}
        for path, data in contents.items():
            with _writing(path):
                if path.is_file() or not path.exists():
                    drafts[path] = _draft(_real(path), data, folders)
        # A pipe or a device must stay. What it gets cannot be taken back, so it waits.
        for path, data in contents.items():
            if path not in drafts:
                with _writing(path), path.open("wb") as file:
                    write_content(data, file)
        if len(drafts) > 1:
            _replace_set(drafts)
        else:
            for path, draft in drafts.items():
                with _writing(path):
                    draft.replace(_real(path))


def _replace_set(drafts: dict[Path, Path]) -> None:
    with ExitStack() as undo:
        for path, draft in reversed(drafts.items()):
            if path.exists():
                _move(path, _real(path), draft.with_name("old"), undo)
        for path, draft in drafts.items():
            _move(path, draft, _real(path), undo)
        undo.pop_all()
    for draft in drafts.values():
        draft.with_name("old").unlink(missing_ok=True)


def replace_folder(path: Path, draft: Path) -> None:
    """The old folder, if there is one, ends up beside where the draft was."""
    with ExitStack() as undo:
        if path.exists():
            _move(path, path, draft.with_name(f"{draft.name}.old"), undo)
        _move(path, draft, path, undo)
        undo.pop_all()


def _draft(path: Path, data: Content, folders: ExitStack) -> Path:
    # A temporary folder, because a temporary file would ignore the umask.
    draft = Path(mkdtemp(dir=path.parent, prefix=".netgen-"), "new")
    folders.callback(_discard, draft)
    with draft.open("wb") as file:
        write_content(data, file)
    with suppress(FileNotFoundError):
        shutil.copymode(path, draft)
    return draft


def _discard(draft: Path) -> None:
    """The folder stays if it still has an old file, which could not be put back."""
    with suppress(OSError):
        draft.unlink(missing_ok=True)
        draft.parent.rmdir()


def write_content(data: Content, file: BinaryIO) -> None:
    if isinstance(data, bytes):
        file.write(data)
    else:
        data(file)
    file.flush()  # a full disk shows here


def _move(path: Path, source: Path, destination: Path, undo: ExitStack) -> None:
    def move_back() -> None:
        if not os.path.lexists(source):
            destination.replace(source)

    undo.callback(move_back)  # first, since Ctrl-C may come right after the move
    with _writing(path):
        source.replace(destination)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = path
        raise


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` has its own error for a link loop
