"""Arrays in NumPy's .npz format, without pickle. It serves every framework."""

import contextlib
import functools
import os
import shutil
import tempfile
import typing
import zipfile

import numpy

from codegen.templates.shared.blocks.gathering import Moves, Readers, moved


def write_npz(
    path: str, names: typing.Iterable[str], array_of: typing.Callable
) -> None:
    """Writes the arrays one by one. Equal arrays give equal bytes."""
    # Not `numpy.savez`, which would take a weight called `file` for its own argument.
    with replacing_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name in sorted(names):
            member = zipfile.ZipInfo(f"{name}.npy")  # with a fixed date
            with archive.open(member, "w", force_zip64=True) as stream:
                numpy.save(stream, array_of(name), allow_pickle=False)


@contextlib.contextmanager
def replacing_file(path: str) -> typing.Iterator[typing.BinaryIO]:
    """A draft that replaces the file once it is whole. Links and the mode stay."""
    os.path.realpath(os.path.dirname(path), strict=True)  # names a missing folder
    target = os.path.realpath(path)
    if os.path.exists(target) and not (os.path.isfile(target) or os.path.isdir(target)):
        raise OSError(f"cannot replace {path}: it is a device or a pipe")
    # A temporary folder, because a temporary file would ignore the umask.
    with tempfile.TemporaryDirectory(dir=os.path.dirname(target)) as folder:
        draft = os.path.join(folder, "draft")
        with open(draft, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        os.replace(draft, target)


@contextlib.contextmanager
def open_npz(path: str, moves: Moves) -> typing.Iterator[Readers]:
    if os.path.exists(path) and not zipfile.is_zipfile(path):
        raise ValueError("it is no .npz file, or it is cut short")
    if is_checkpoint(path):
        raise ValueError("it is PyTorch's; `netgen convert` makes an .npz file of it")
    with zipfile.ZipFile(path) as archive:

        def read(member: str) -> numpy.ndarray:
            with archive.open(member) as stream:
                return numpy.lib.format.read_array(stream, allow_pickle=False)

        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        yield {
            name: functools.partial(read, members[stored])
            for name, stored in moved(members, moves).items()
        }


def is_checkpoint(path: str) -> bool:
    """Whether `torch.save` has written it."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/data.pkl") for name in archive.namelist())
