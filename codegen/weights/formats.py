"""The formats of files with weights. Between them, weights are arrays by path."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from codegen.diagnostics import quoted_list
from codegen.ir.reachability import reach
from codegen.ir.weights import parameters
from codegen.layers.facts import UNKNOWN_WEIGHTS, Weight
from codegen.network import Network
from codegen.running.arrays import Arrays, as_npz
from codegen.running.errors import RunError
from codegen.running.frameworks import require
from codegen.running.model import weight_shapes
from codegen.templates.shared.blocks import gathering, npz
from codegen.weights.recognition import Format, format_of

if TYPE_CHECKING:
    from codegen.weights.state_dicts import StateDicts

Moves = dict[str, str]
File = tuple[Path, Moves]
Warn = Callable[[str], None]
EVERYTHING: Moves = {"": ""}


def _check_exists(path: Path) -> None:
    """Otherwise it would pass for the prefix of a TensorFlow checkpoint."""
    if path.is_file() or Path(f"{path}.index").exists():
        return
    problem = os.strerror(errno.EISDIR if path.is_dir() else errno.ENOENT)
    if Path(f"{path}.pt").exists():
        problem += f"; did you mean {path}.pt?"
    raise RunError(f"cannot read {path}: {problem}")


def _is_in_user_module(layer: str, known: Mapping[str, tuple[Weight, bool]]) -> bool:
    return any(
        weight is UNKNOWN_WEIGHTS and gathering.is_under(layer, path)
        for path, (weight, _) in known.items()
    )


class WeightFiles:
    """Reads and writes the weights of one model.

    `target` is the framework of any `python_module`, whose weights only that can tell.
    """

    def __init__(self, network: Network, warn: Warn, target: str = "torch") -> None:
        self._network, self._warn, self._target = network, warn, target
        self._graph = network._graph

    def read(self, files: list[File], optional: Collection[str] = ()) -> Arrays:
        """From files that together hold each weight, but perhaps the `optional` ones."""
        for path, _ in files:
            _check_exists(path)
        (first, moves), *others = files
        if format_of(first) == "tensorflow" and moves == EVERYTHING and not others:
            return self._read_checkpoint(first, optional)
        lacking = set(optional).difference(*map(self._paths, files if optional else ()))
        shapes = {p: shape for p, shape in self.shapes().items() if p not in lacking}
        try:
            arrays: Arrays = gathering.gather_weights(
                files, self._open, shapes, allow_others=bool(self._graph.parts)
            )
        except ValueError as error:
            raise RunError(str(error)) from error
        if self._graph.parts:
            self._warn_of_strangers(files)
        return arrays

    def shapes(self) -> dict[str, tuple[int, ...]]:
        weights = {p: x for p, (x, _) in parameters(reach(self._graph.roots)).items()}
        if UNKNOWN_WEIGHTS in weights.values():
            require(self._target, "a `python_module`")
            return weight_shapes(self._network, self._target)
        return {path: weight.shape for path, weight in weights.items()}

    def _warn_of_strangers(self, files: list[File]) -> None:
        """A part passes over other parts' weights, but these suggest another model."""
        known = parameters(self._graph.nodes)
        for file in files:
            # Outside the part, a .pt file has keys for paths. They differ at their ends.
            layers = {name.rpartition(".")[0] for name in self._paths(file)}
            strangers = sorted(layers - {path.rpartition(".")[0] for path in known})
            strangers = [x for x in strangers if not _is_in_user_module(x, known)]
            if strangers:
                listed = quoted_list(strangers[:5]) + ", ..." * bool(strangers[5:])
                self._warn(f"{file[0]} has weights of {listed}, which the spec lacks")

    def as_bytes(self, format: Format, weights: Arrays) -> bytes:
        """The content of a file, in a format that is one file."""
        if format == "npz":
            return as_npz(dict(sorted(weights.items())))
        if format == "pt":
            return self._state_dicts.as_checkpoint(weights)
        require("safetensors", "a .safetensors file")
        return self._state_dicts.as_safetensors(weights)

    def write_checkpoint(self, path: Path, weights: Arrays, origin: Path) -> None:
        """For the net dict of the RETURNN target."""
        variables, checkpoints = self._net_dict()
        checkpoints.write_checkpoint(
            checkpoints.prefix_of(path), variables, weights, origin
        )

    def _read_checkpoint(self, path: Path, optional: Collection[str]) -> Arrays:
        variables, checkpoints = self._net_dict()
        arrays: Arrays = checkpoints.read_checkpoint(
            checkpoints.prefix_of(path), variables, optional
        )
        return arrays

    def _net_dict(self) -> tuple[Any, Any]:
        from codegen.returnn.target import variables_of

        variables = variables_of(self._graph)
        require("tensorflow", "a TensorFlow checkpoint")
        from codegen.returnn.target import checkpoints

        return variables, checkpoints

    @cached_property
    def _state_dicts(self) -> StateDicts:
        require("torch", "a .pt or .safetensors file")
        from codegen.weights.state_dicts import StateDicts

        return StateDicts(self._network)

    def _paths(self, file: File) -> set[str]:
        try:
            with self._open(*file) as readers:
                return set(readers)
        except (ValueError, RunError):
            return set()  # reading it will say what is wrong

    def _open(self, path: Path, moves: Moves) -> AbstractContextManager[Any]:
        format = format_of(path)
        if format == "tensorflow":
            raise ValueError("it is no .npz, .pt or .safetensors file")
        if format == "npz":
            opened: AbstractContextManager[Any] = npz.open_npz(path, moves)
            return opened
        if format == "safetensors":
            require("safetensors", "a .safetensors file")
        return nullcontext(self._state_dicts.readers(path, format, moves))
