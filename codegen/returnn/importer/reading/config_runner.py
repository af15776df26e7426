"""Runs a RETURNN config and writes its network as JSON. This is the child process.

Arguments: the config, the file to write, and the epoch or `null`.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import json
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

SETTINGS = (
    "behavior_version",
    "default_input",
    "extern_data",
    "num_inputs",
    "num_outputs",
    "param_dropout",
    "param_variational_noise",
    "preload_from_files",
    "search_train_network_layers",
    "sparse_input",
    "target",
)
# Where the modules of RETURNN's flat layout, which older configs import, have gone.
MOVED_MODULES = {
    "Config": "returnn.config",
    "Log": "returnn.log",
    "Pretrain": "returnn.pretrain",
    "TFCompat": "returnn.tf.compat",
    "TFNetwork": "returnn.tf.network",
    "TFNetworkLayer": "returnn.tf.layers.basic",
    "TFNetworkRecLayer": "returnn.tf.layers.rec",
    "TFUtil": "returnn.tf.util.basic",
    "Util": "returnn.util.basic",
}
DIM_TEXTS: list[tuple[Any, str]] = []


class MovedModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        known = name in MOVED_MODULES
        return importlib.machinery.ModuleSpec(name, self) if known else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = importlib.import_module(MOVED_MODULES[name])


class PlainConfig:
    """The global `config`, for a machine without RETURNN."""

    def __init__(self) -> None:
        self.typed_dict: dict[str, Any] = {}

    def has(self, key: str) -> bool:
        return key in self.typed_dict

    def value(self, key: str, default: Any = None) -> Any:
        return self.typed_dict.get(key, default)

    typed_value = int = float = bool = is_true = value


def run(path: str, epoch: int | None) -> dict[str, Any]:
    config: Any = PlainConfig()
    with contextlib.suppress(ImportError):
        configs = importlib.import_module("returnn.config")
        config = configs.Config()
        configs.set_global_config(config)
    sys.meta_path.append(MovedModules())
    names = config.typed_dict
    names.update(config=config, __file__=path, __name__="__returnn_config__")
    exec(compile(Path(path).read_bytes(), path, "exec"), names)

    if epoch is None:
        epoch = names.get("num_epochs")
    network = names.get("network")
    if names.get("get_network"):
        if epoch is None:
            raise LookupError("there is no `num_epochs`, so choose one with `--epoch`")
        network = names["get_network"](epoch=epoch)
    document = {key: names[key] for key in SETTINGS if names.get(key) is not None}
    # An `eval` may look any number up.
    document |= {key: x for key, x in names.items() if isinstance(x, int | float)}
    return {key: plain(x, epoch) for key, x in {**document, "network": network}.items()}


def dim_text(dim: Any) -> str:
    """A `Dim` as `dim_tags.py` reads it. Equal dims get one text, and no others do."""
    for known, text in DIM_TEXTS:
        if known is dim or known == dim:
            return text
    name = str(getattr(dim, "description", None) or "dim")
    kind = "step" if name == "single-step" else dim.dimension or "dynamic"
    wanted = text = f"$dim:{'batch' if dim.is_batch_dim() else kind}:{name}"
    taken, count = {text for _, text in DIM_TEXTS}, 1
    while text in taken:
        count += 1
        text = f"{wanted}_{count}"
    DIM_TEXTS.append((dim, text))
    return text


def is_dim(value: Any) -> bool:
    return hasattr(type(value), "is_batch_dim")


def plain(value: Any, epoch: int | None) -> Any:
    """`value` as JSON can hold it."""
    kind = type(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if is_dim(value):
        return dim_text(value)
    if isinstance(value, Mapping):
        return {
            dim_text(key) if is_dim(key) else str(key): plain(item, epoch)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [plain(item, epoch) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item, epoch) for item in value), key=json.dumps)
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return plain(value.tolist(), epoch)
    if kind.__name__ == "WrapEpochValue" and epoch is not None:
        return plain(value.get_value(epoch=epoch), epoch)
    return {"$python": getattr(value, "__name__", kind.__name__)}


def failure(error: BaseException, path: str) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        lines.append(error.lineno)
    missing = isinstance(error, ModuleNotFoundError)
    return {
        "error": f"the config failed with {type(error).__name__}: {error}",
        "line": (lines[-1] if lines else None) or 1,
        "hint": "install what it imports, or set `PYTHONPATH`" if missing else None,
    }


def main(path: str, result: str, epoch: str) -> None:
    try:
        answer = {"document": run(path, json.loads(epoch))}
    except (Exception, SystemExit) as error:
        answer = failure(error, path)
    Path(result).write_text(json.dumps(answer), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
