"""Weights in NumPy's .npz format, without pickle."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import typing
import zipfile

import numpy
import tensorflow as tf


def save_npz(path: str, parameters: dict[str, tf.Variable]) -> None:
    """Writes one array for each weight. Equal weights give equal bytes."""
    # Not `numpy.savez`, which would take a weight called `file` for its own argument.
    with replacing_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name in sorted(parameters):
            member = zipfile.ZipInfo(f"{name}.npy")  # with a fixed date
            with archive.open(member, "w", force_zip64=True) as stream:
                numpy.save(stream, parameters[name].numpy(), allow_pickle=False)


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


def load_npz(
    path: str, parameters: dict[str, tf.Variable], only: str | list[str] | None = None
) -> None:
    """Loads all weights, or those under the paths `only`; after an error, none."""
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
        if not any(is_under(name, root) for name in parameters)
    ]
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        wanted = chosen(parameters)
        found = chosen(members)
        problems += [f"{name} is missing" for name in wanted - found]
        problems += [f"{name} is not in the model" for name in found - wanted]
        for name in wanted & found:
            try:
                arrays[name] = read_weight(archive, members[name], parameters[name])
            except ValueError as error:
                problems.append(f"{name} {error}")
    if problems:
        raise ValueError("\n  ".join([f"cannot load {path}:", *sorted(problems)]))
    for name, array in arrays.items():
        parameters[name].assign(array)


def read_weight(
    archive: zipfile.ZipFile, member: str, weight: tf.Variable
) -> numpy.ndarray:
    """An array in the dtype of `weight`, or a `ValueError` that says why it is unfit."""
    try:
        with archive.open(member) as stream:
            stored = numpy.lib.format.read_array(stream, allow_pickle=False)
    except Exception as error:  # each decompressor and parser has errors of its own
        raise ValueError(f"cannot be read: {error}") from error
    if stored.dtype.kind != "f":
        raise ValueError(f"holds {stored.dtype}, not float16, 32 or 64")
    if stored.shape != tuple(weight.shape):
        raise ValueError(f"has shape {stored.shape}, not {weight.shape}")
    with numpy.errstate(over="ignore"):
        array = stored.astype(weight.dtype.as_numpy_dtype)
    if (numpy.isinf(array) & numpy.isfinite(stored)).any():
        raise ValueError(f"has a value that {array.dtype} cannot hold")
    return array
