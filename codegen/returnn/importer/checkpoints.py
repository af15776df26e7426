"""A TensorFlow checkpoint of RETURNN as the weights of an imported spec."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from codegen.diagnostics import Diagnostic, Position, Source, SpecError, quoted_list
from codegen.returnn.importer.translation import Imported
from codegen.returnn.importer.variables import Array, MissingVariable, Variables
from codegen.running.arrays import too_large_for_float32

# What a training run keeps beside the model.
_OF_TRAINING = re.compile(
    r"global_step|optimize/.*|.*/(N?[Aa]dam|Momentum|RMSProp)(_\d)?"
)
_FILE_ENDING = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")


@dataclass(frozen=True)
class Converted:
    """Weights by path, as `load_weights` takes them."""

    weights: dict[str, Array]
    warnings: tuple[Diagnostic, ...]


def convert_checkpoint(imported: Imported, prefix: str | os.PathLike[str]) -> Converted:
    """Reads the checkpoint, which takes TensorFlow.

    Raises:
        SpecError: With each variable that the outputs need, and that is absent or has
            another shape.
    """
    place = Position(Source(os.fspath(prefix)))
    reader = _open(_FILE_ENDING.sub("", os.fspath(prefix)), place)
    stored = {_current_name(name): name for name in reader.get_variable_to_shape_map()}
    unused = {name for name in stored if not _OF_TRAINING.fullmatch(name)}

    def read(name: str) -> Array:
        unused.discard(name)
        with _reading(place):
            return reader.get_tensor(stored[name])

    weights: dict[str, Array] = {}
    errors, zeroed = [], []
    for path, conversion in imported.conversions.items():
        shapes = {k: x for k, x in imported.shapes.items() if k.startswith(f"{path}.")}
        try:
            found = conversion.convert(Variables(conversion.scope, stored, read))
        except MissingVariable as missing:
            if path in imported.called:
                errors.append(f"there is no variable `{missing.args[0]}`, for `{path}`")
            else:
                zeroed.append(path)
                weights |= {k: np.zeros(x, np.float32) for k, x in shapes.items()}
            continue
        except (ValueError, IndexError):
            errors.append(f"the variables of `{conversion.scope}` do not fit `{path}`")
            continue
        for name, shape in shapes.items():
            weights[name] = x = np.asarray(found[name[len(path) + 1 :]])
            if x.shape != shape:
                errors.append(
                    f"the variables of `{conversion.scope}` give `{name}` the shape "
                    f"{list(x.shape)}, but it needs {list(shape)}"
                )
    errors += too_large_for_float32(weights)
    warnings = []
    if zeroed:
        warnings.append(
            "it lacks the variables of layers that only search or a loss needs, so their "
            f"weights are zero: {quoted_list(zeroed)}"
        )
    if unused:
        names = quoted_list(sorted(stored[name] for name in unused))
        warnings.append(f"the spec has no use for these variables: {names}")
    notes = tuple(Diagnostic(place, text, severity="warning") for text in warnings)
    if errors:
        raise SpecError([*(Diagnostic(place, text) for text in errors), *notes])
    return Converted({k: x.astype(np.float32) for k, x in weights.items()}, notes)


def _open(prefix: str, place: Position) -> Any:
    if not os.path.isfile(f"{prefix}.index"):
        hint = (
            "give the checkpoint's path without `.index`, as in `net-model/network.080`"
        )
        raise SpecError([Diagnostic(place, f"there is no file {prefix}.index", hint)])
    import tensorflow as tf

    with _reading(place):
        return tf.train.load_checkpoint(prefix)


@contextmanager
def _reading(place: Position) -> Iterator[None]:
    import tensorflow as tf

    try:
        yield
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError) as error:
        reason = getattr(error, "message", error)
        raise SpecError([Diagnostic(place, f"cannot read it: {reason}")]) from None


def _current_name(name: str) -> str:
    """A cell's variables have several names, by version and by where it runs."""
    name = re.sub(r"/rec/(initial_[ch])$", r"/\1", name.replace("/rec/rnn/", "/rec/"))
    name = re.sub(r"(_cell/(\w+/)?)weights$", r"\1kernel", name)
    return re.sub(r"(_cell/(\w+/)?)biases$", r"\1bias", name)
