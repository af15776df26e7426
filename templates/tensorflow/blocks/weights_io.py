"""Weights in NumPy's .npz format, without NumPy and without pickle."""

from __future__ import annotations

import ast
import os
import struct
import tempfile
import zipfile

import tensorflow as tf


def save_npz(path: str, parameters: dict) -> None:
    """Writes one array per weight, atomically, in the format of `numpy.savez`."""
    parent = os.path.realpath(os.path.dirname(path), strict=True)  # it must exist
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        with zipfile.ZipFile(f"{folder}/partial", "w") as archive:
            for name, x in ((n, weight.numpy()) for n, weight in parameters.items()):
                fields = dict(descr=x.dtype.str, fortran_order=False, shape=x.shape)
                header = f"{fields!s:117}\n".encode()  # padded, to align the data
                magic = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header))
                archive.writestr(f"{name}.npy", magic + header + x.tobytes())
        os.replace(f"{folder}/partial", path)


def load_npz(path: str, parameters: dict, only: str | list[str] | None = None) -> None:
    """Loads all weights, or those under the paths `only`; after an error, none."""
    roots = [only] if isinstance(only, str) else list(only or ())
    starts = "" if only is None else tuple(f"{root}." for root in roots)
    wanted = {name for name in parameters if f"{name}.".startswith(starts)}
    if os.path.exists(path) and not zipfile.is_zipfile(path):
        raise ValueError(f"cannot load {path}: it is no .npz file, or it is cut short")
    with zipfile.ZipFile(path) as npz:
        found = {n.removesuffix(".npy") for n in npz.namelist() if n.startswith(starts)}
        arrays = {n: read_npy(n, npz.read(f"{n}.npy")) for n in wanted & found}
    problems = [f"{name} is missing" for name in wanted - found]
    problems += [f"{name} is not in the model" for name in found - wanted]
    empty = [r for r in roots if not any(f"{n}.".startswith(f"{r}.") for n in wanted)]
    problems += [f"the model has no weights under {root}" for root in empty]
    for name, x in arrays.items():
        if x.shape != parameters[name].shape:
            problems.append(f"{name} has shape {x.shape}, not {parameters[name].shape}")
    if problems:
        raise ValueError("\n  ".join([f"cannot load {path}:", *sorted(problems)]))
    for name, x in arrays.items():
        parameters[name].assign(tf.cast(x, parameters[name].dtype))


def read_npy(name: str, data: bytes) -> tf.Tensor:
    end = 10 + int.from_bytes(data[8:10], "little")
    header = ast.literal_eval(data[10:end].decode())
    dtype = {"<f2": "float16", "<f4": "float32", "<f8": "float64"}.get(header["descr"])
    if dtype is None:
        raise ValueError(f"{name} holds {header['descr']}, not float16, 32 or 64")
    order = -1 if header["fortran_order"] else 1
    x = tf.reshape(tf.io.decode_raw(data[end:], dtype), header["shape"][::order])
    return tf.transpose(x) if order < 0 else x
