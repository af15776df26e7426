"""Files with someone else's tensors, under their names and in their layouts."""

from __future__ import annotations

import io
import os
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from codegen.diagnostics import Diagnostic, SpecError
from codegen.running.arrays import Arrays, as_npz, read_arrays
from codegen.running.errors import RunError
from codegen.running.frameworks import require
from codegen.weights import limits
from codegen.weights.json_files import JsonFile
from codegen.weights.mapping import Tensor
from codegen.weights.recognition import Format, check_count, format_of, unreadable
from codegen.weights.tensor_files import open_safetensors, read_tensor

_WHOLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_METADATA = "__metadata__"
_KINDS = "F64 F32 F16 BF16 I64 I32 I16 I8 U8 BOOL".split()


def read_tensors(path: Path) -> dict[str, Tensor]:
    """From a file, or from the folder of a `transformers` model."""
    if path.is_dir():
        return _of_folder(path)
    if not path.is_file():
        raise RunError(f"cannot read {path}: there is no such file")
    format = format_of(path)
    if format == "safetensors":
        return _of_safetensors(path)
    if format == "pt":
        return _of_checkpoint(path)
    return {key: Tensor(x.shape, x.view) for key, x in read_arrays(path).items()}


def has_tensors(folder: Path) -> bool:
    return (folder / _WHOLE).is_file() or (folder / _INDEX).is_file()


def _of_folder(folder: Path) -> dict[str, Tensor]:
    if not has_tensors(folder):
        hint = "`save_pretrained` writes one; other formats may hold code"
        raise RunError(f"{folder} has no {_WHOLE}: {hint}")
    paths = [folder / _WHOLE] if (folder / _WHOLE).is_file() else _shards(folder)
    tensors: dict[str, Tensor] = {}
    for path in paths:
        if (format := format_of(path)) != "safetensors":
            raise unreadable(path, f"it is no .safetensors file, but a .{format} file")
        shard = _of_safetensors(path)
        if shared := tensors.keys() & shard.keys():
            raise unreadable(path, f"another file has {min(shared)} too")
        tensors |= shard
        check_count(folder, len(tensors))
    return tensors


def _shards(folder: Path) -> list[Path]:
    index = JsonFile(folder / _INDEX)

    def error(message: str, *keys: str) -> SpecError:
        return SpecError([Diagnostic(index.position(("weight_map", *keys)), message)])

    files = index.values.get("weight_map")
    if not isinstance(files, dict) or not files:
        raise error("`weight_map` must name a file for each weight")
    shards: set[str] = set()
    for key, name in files.items():
        if not isinstance(name, str) or Path(name).name != name:
            raise error(f"`{key}` needs the name of a file beside this one", key)
        if not os.path.isfile(folder / name):
            raise error(f"the file of `{key}` is missing: is the download whole?", key)
        shards.add(name)
        if len(shards) > limits.MAX_SHARDS:
            raise error(
                f"the model passes the limit of {limits.MAX_SHARDS:,} files", key
            )
    return [folder / name for name in sorted(shards)]


def _of_safetensors(path: Path) -> dict[str, Tensor]:
    file = open_safetensors(path, "np")

    def read(key: str) -> NDArray[Any]:
        x: NDArray[Any] = file.get_tensor(key)
        return x.astype("float32") if x.dtype.name in ("float16", "bfloat16") else x

    tensors = {}
    for key in file.keys():
        header = file.get_slice(key)
        if (kind := header.get_dtype()) not in _KINDS:
            raise unreadable(path, f"{key} is {kind}, and may be quantised")
        if kind == "BF16":
            require("ml_dtypes", "a file with bfloat16")
            import ml_dtypes  # noqa: F401  (it teaches NumPy that type)
        shape = tuple(header.get_shape())
        tensors[key] = Tensor(shape, partial(read_tensor, path, key, read))
    return tensors


def _of_checkpoint(path: Path) -> dict[str, Tensor]:
    require("torch", "a .pt file")
    from codegen.templates.torch.blocks.elementwise import widened
    from codegen.weights.state_dicts import read_checkpoint

    state = read_checkpoint(path)

    def read(key: str) -> NDArray[Any]:
        # Integers stay so, or quantised weights would pass for real ones.
        x = state[key].detach()
        array: NDArray[Any] = (widened(x) if x.is_floating_point() else x).numpy()
        return array

    return {
        key: Tensor(tuple(x.shape), partial(read_tensor, path, key, read))
        for key, x in state.items()
    }


def as_foreign_bytes(format: Format, tensors: Arrays) -> bytes:
    """A .pt file is a bare `state_dict`."""
    if format == "npz":
        return as_npz(tensors)
    if format == "safetensors":
        require("safetensors", "a .safetensors file")
        from safetensors.numpy import save

        if _METADATA in tensors:
            raise RunError(f"a .safetensors file can have no tensor called {_METADATA}")
        saved: bytes = save(tensors, metadata={"format": "pt"})
        return saved
    require("torch", "a .pt file")
    import torch

    data = io.BytesIO()
    torch.save({key: torch.tensor(x) for key, x in tensors.items()}, data)
    return data.getvalue()
