"""Arrays by name, in `.npz` files."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from codegen.running.errors import RunError

Arrays = dict[str, NDArray[Any]]


def read_arrays(path: Path) -> Arrays:
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                name.removesuffix(".npy"): _read_member(path, archive, name)
                for name in archive.namelist()
            }
    except OSError as error:
        raise RunError(f"cannot read {path}: {error.strerror or error}") from error
    except zipfile.BadZipFile as error:
        raise RunError(f"{path} is not an .npz file, as numpy.savez writes") from error


def _read_member(path: Path, archive: zipfile.ZipFile, member: str) -> NDArray[Any]:
    name = member.removesuffix(".npy")
    try:
        with archive.open(member) as file:
            x: NDArray[Any] = np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # each decompressor and parser has errors of its own
        raise RunError(f"{path}: `{name}` is no array of numbers: {error}") from error
    if x.dtype.kind not in "biuf":
        raise RunError(f"{path}: `{name}` holds {x.dtype}, not real numbers")
    return x


def as_npz(arrays: Arrays) -> bytes:
    write_arrays(arrays.items(), data := io.BytesIO())
    return data.getvalue()


def write_arrays(arrays: Iterable[tuple[str, NDArray[Any]]], file: BinaryIO) -> None:
    # Not `numpy.savez`, which would take an output called `file` for its own argument.
    with zipfile.ZipFile(file, "w") as archive:
        for name, x in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, x, allow_pickle=False)


def too_large_for_float32(arrays: Arrays) -> list[str]:
    """A problem for each array in which a cast would make an infinity."""
    with np.errstate(over="ignore"):
        return [
            f"{name} has a value that float32 cannot hold"
            for name, x in arrays.items()
            if (np.isinf(x.astype(np.float32)) & np.isfinite(x)).any()
        ]
