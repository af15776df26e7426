"""Files with someone else's tensors, under their names and in their layouts."""

from __future__ import annotations

import io
import json
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from codegen.running.arrays import Arrays, as_npz, read_arrays
from codegen.running.errors import RunError
from codegen.running.frameworks import require
from codegen.spec import limits
from codegen.weights.formats import Format, format_of
from codegen.weights.mapping import Tensor

_WHOLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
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
    arrays = read_arrays(path) if format == "npz" else _of_checkpoint(path)
    return {key: Tensor(x.shape, x.view) for key, x in arrays.items()}


def has_tensors(folder: Path) -> bool:
    return (folder / _WHOLE).is_file() or (folder / _INDEX).is_file()


def read_json(path: Path) -> tuple[dict[str, Any], bytes]:
    """An object, and its text."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.MAX_FILE_BYTES + 1)
        if len(data) > limits.MAX_FILE_BYTES:
            raise ValueError(f"it passes the limit of {limits.MAX_FILE_BYTES:,} bytes")
        if not isinstance(found := json.loads(data), dict):
            raise ValueError("it holds no JSON object")
    except OSError as error:
        raise RunError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise RunError(f"cannot read {path}: {error}") from error
    return found, data


def _of_folder(folder: Path) -> dict[str, Tensor]:
    if not has_tensors(folder):
        hint = "`save_pretrained` writes one; other formats may hold code"
        raise RunError(f"{folder} has no {_WHOLE}: {hint}")
    if (folder / _WHOLE).is_file():
        return _of_safetensors(folder / _WHOLE)
    files = read_json(folder / _INDEX)[0].get("weight_map")
    names = files.values() if isinstance(files, dict) else [None]
    if not all(isinstance(name, str) and Path(name).name == name for name in names):
        raise RunError(f"{folder / _INDEX} must name a file beside it for each weight")
    shards = [
        _of_safetensors(folder / str(name)) for name in sorted(set(map(str, names)))
    ]
    tensors = {key: x for shard in shards for key, x in shard.items()}
    if len(tensors) < sum(map(len, shards)):
        raise RunError(f"two files in {folder} have a weight of one name")
    return tensors


def _of_safetensors(path: Path) -> dict[str, Tensor]:
    require("safetensors", "a .safetensors file")
    from safetensors import SafetensorError, safe_open

    try:
        file: Any = safe_open(path, framework="np")
    except (SafetensorError, OSError, ValueError) as error:
        hint = "is it cut short, or only a pointer of Git LFS?"
        raise RunError(f"cannot read {path}: {error}; {hint}") from error
    tensors = {}
    for key in file.keys():
        header = file.get_slice(key)
        if (kind := header.get_dtype()) not in _KINDS:
            raise RunError(f"{path}: {key} is {kind}, which netgen cannot read")
        if kind == "BF16":
            require("ml_dtypes", "a file with bfloat16")
            import ml_dtypes  # noqa: F401  (it teaches NumPy that type)
        tensors[key] = Tensor(tuple(header.get_shape()), partial(_read, file, key))
    return tensors


def _read(file: Any, key: str) -> NDArray[Any]:
    x: NDArray[Any] = file.get_tensor(key)
    return x.astype("float32") if x.dtype.name in ("float16", "bfloat16") else x


def _of_checkpoint(path: Path) -> Arrays:
    require("torch", "a .pt file")
    from codegen.templates.torch.blocks.elementwise import widened
    from codegen.templates.torch.blocks.weights_io import read_state_dict

    try:
        state = read_state_dict(path)
        return {str(key): widened(x.detach()).numpy() for key, x in state.items()}
    except (ValueError, TypeError, RuntimeError, EOFError) as error:
        raise RunError(f"cannot read {path}: {error}") from error


def as_foreign_bytes(format: Format, tensors: Arrays) -> bytes:
    """A .pt file is a bare `state_dict`."""
    if format == "npz":
        return as_npz(tensors)
    if format == "safetensors":
        require("safetensors", "a .safetensors file")
        from safetensors.numpy import save

        saved: bytes = save(tensors, metadata={"format": "pt"})
        return saved
    require("torch", "a .pt file")
    import torch

    data = io.BytesIO()
    torch.save({key: torch.tensor(x) for key, x in tensors.items()}, data)
    return data.getvalue()
