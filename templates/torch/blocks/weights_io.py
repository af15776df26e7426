"""The model's weights, to and from a file."""

import contextlib
import functools
import pickle
import typing

import numpy
import torch
from torch import Tensor

from codegen.templates.shared.blocks.gathering import (
    Moves,
    Patterns,
    Readers,
    WeightFiles,
    WeightSelection,
    gather_weights,
    is_under,
    moved,
)
from codegen.templates.shared.blocks.npz import is_checkpoint, open_npz, write_npz
from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.parameters import Weight


def save_npz(
    path: str, weights: dict[str, Weight], only: Patterns = None, skip: Patterns = None
) -> None:
    def array(name: str) -> object:
        return widened(weights[name].as_stored()).cpu().contiguous().numpy()

    write_npz(path, WeightSelection(only, skip).to_save(path, weights), array)


def load_files(
    files: WeightFiles,
    weights: dict[str, Weight],
    only: Patterns = None,
    skip: Patterns = None,
    allow_others: bool = False,
) -> None:
    def open_file(path: str, moves: Moves) -> typing.ContextManager[Readers]:
        if not is_checkpoint(path):
            return open_npz(path, moves)
        state = read_state_dict(path)
        return contextlib.nullcontext(state_dict_readers(state, moves, weights))

    views = {name: weight.as_stored() for name, weight in weights.items()}
    shapes = {name: tuple(view.shape) for name, view in views.items()}
    is_double = any(view.dtype == torch.float64 for view in views.values())
    dtype = "float64" if is_double else "float32"
    arrays = gather_weights(
        files, open_file, shapes, only, skip, allow_others=allow_others, dtype=dtype
    )
    for name, array in arrays.items():
        views[name].copy_(torch.from_numpy(array))


def read_state_dict(path: str) -> dict[str, Tensor]:
    """From RETURNN's checkpoint, or a bare one. It unpickles no code."""
    # A learning rate beside the weights may be one of NumPy's numbers.
    scalar = numpy.float64().__reduce__()[0]
    harmless = [scalar, (scalar, "numpy.core.multiarray.scalar"), numpy.dtype]
    harmless += [type(numpy.dtype(name)) for name in ("float32", "float64", "int64")]
    try:
        with torch.serialization.safe_globals(harmless):
            state = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(
            "it is damaged, or holds more than tensors, which may be code"
        ) from error
    except RuntimeError as error:
        raise ValueError(f"it is damaged: {error}") from error
    for key in "model", "state_dict", "model_state_dict":
        if isinstance(state, dict) and isinstance(state.get(key), dict):
            state = state[key]
    if not isinstance(state, dict) or not all(map(torch.is_tensor, state.values())):
        raise ValueError("it is no state_dict, and has none under `model`")
    return state


def state_dict_readers(
    state: dict[str, Tensor], moves: Moves, weights: dict[str, Weight]
) -> Readers:
    def as_key(root: str) -> str:
        """A key has one name for each name of a path."""
        keys = (w.key for path, w in weights.items() if root and is_under(path, root))
        return ".".join(next(keys, root).split(".")[: root.count(".") + 1])

    def read(x: Tensor, weight: Weight | None) -> numpy.ndarray:
        if weight and x.ndim == len(weight.axes):
            x = x.movedim(tuple(range(x.ndim)), weight.axes)
        # Integers may be quantised weights. They stay, to be refused, unless they are due.
        if x.is_floating_point() or (weight and x.dtype == weight.tensor.dtype):
            x = widened(x)
        return x.detach().numpy()

    paths = {weight.key: path for path, weight in weights.items()}
    found = moved(state, {old: as_key(new) for old, new in moves.items()})
    readers = {}
    for key, stored in found.items():
        # A stray key must not pass for the weight that has it as its path.
        name = paths.get(key, f"the key {key}" if key in weights else key)
        readers[name] = functools.partial(read, state[stored], weights.get(name))
    return readers
