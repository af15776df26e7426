"""Opens .safetensors files, and reads single tensors with errors that name them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from codegen.running.frameworks import require
from codegen.weights.recognition import check_names, unreadable

T = TypeVar("T")


def open_safetensors(path: Path, framework: str) -> Any:
    require("safetensors", "a .safetensors file")
    from safetensors import SafetensorError, safe_open

    try:
        file: Any = safe_open(path, framework=framework)
    except SafetensorError as error:
        cause = f"it is cut short or damaged ({error})"
        raise unreadable(path, f"it is no whole .safetensors file: {cause}") from error
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error
    check_names(path, file.keys())
    return file


def read_tensor(path: Path, key: str, read: Callable[[str], T]) -> T:
    try:
        return read(key)
    except Exception as error:  # each library has its own for a type or shape it lacks
        raise unreadable(path, f"{key}: {error}") from error
