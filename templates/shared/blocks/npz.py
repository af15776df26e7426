"""Arrays in NumPy's .npz format, without pickle. It serves every framework."""

import contextlib
import os
import shutil
import tempfile
import typing
import zipfile

import numpy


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


def read_npz(
    path: str,
    shapes: dict[str, tuple[int, ...]],
    only: str | list[str] | None = None,
    dtype: str = "float32",
) -> dict[str, numpy.ndarray]:
    """All weights, or those under the paths `only`. An error lists all that is wrong."""
    roots = [only] if isinstance(only, str) else list(only or ())
    if only is not None and not roots:
        raise ValueError(f"cannot load {path}: `only` names no path")
    if os.path.exists(path) and not zipfile.is_zipfile(path):
        raise ValueError(f"cannot load {path}: it is no .npz file, or it is cut short")

    def is_under(name: str, root: str) -> bool:
        return f"{name}.".startswith(f"{root}.")

    def chosen(names: typing.Iterable[str]) -> set[str]:
        if not roots:
            return set(names)
        return {name for name in names for root in roots if is_under(name, root)}

    problems = [
        f"the model has no weights under {root}"
        for root in roots
        if not any(is_under(name, root) for name in shapes)
    ]
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        wanted = chosen(shapes)
        found = chosen(members)
        problems += [f"{name} is missing" for name in wanted - found]
        problems += [f"{name} is not in the model" for name in found - wanted]
        for name in wanted & found:
            try:
                arrays[name] = read_array(archive, members[name], shapes[name], dtype)
            except ValueError as error:
                problems.append(f"{name} {error}")
    if problems:
        raise ValueError("\n  ".join([f"cannot load {path}:", *sorted(problems)]))
    return arrays


def read_array(
    archive: zipfile.ZipFile, member: str, shape: tuple[int, ...], dtype: str
) -> numpy.ndarray:
    """An array of this shape and dtype, or a `ValueError` that says why it is unfit."""
    try:
        with archive.open(member) as stream:
            stored = numpy.lib.format.read_array(stream, allow_pickle=False)
    except Exception as error:  # each decompressor and parser has errors of its own
        raise ValueError(f"cannot be read: {error}") from error
    if stored.dtype.kind != "f":
        raise ValueError(f"holds {stored.dtype}, not float16, 32 or 64")
    if stored.shape != shape:
        raise ValueError(f"has shape {stored.shape}, not {shape}")
    with numpy.errstate(over="ignore"):
        array = stored.astype(dtype)
    if (numpy.isinf(array) & numpy.isfinite(stored)).any():
        raise ValueError(f"has a value that {array.dtype} cannot hold")
    return array
