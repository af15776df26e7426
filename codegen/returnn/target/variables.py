"""RETURNN's variables: how they start, and which of our weights each one holds."""

from __future__ import annotations

from dataclasses import dataclass

from codegen.layers.initializers import (
    GLOROT_UNIFORM,
    INITIALIZERS,
    ZEROS,
    Initializer,
)
from codegen.returnn.target.support import refusal


@dataclass(frozen=True)
class Variable:
    """Where a checkpoint has a weight.

    Attributes:
        order: If RETURNN has the equal parts of the last axis in another order, which
            of our parts stands at each of its places.
    """

    name: str
    shape: tuple[int, ...]
    order: tuple[int, ...] = ()


_FUNCTIONS = {
    "normal": "random_normal",
    "truncated_normal": "truncated_normal",
    "uniform": "random_uniform",
    "orthogonal": "orthogonal",
    "variance_scaling": "variance_scaling",
}
_KEYWORDS = {"min": "minval", "max": "maxval"}


def initializer(init: Initializer, rank: int = 2) -> str | float:
    """An initialiser as RETURNN reads it. The distribution is the same, the draw not."""
    given = dict(init.options)
    if init.name in ("zeros", "ones", "constant"):
        return float(given.get("value", init.name == "ones"))
    if init == GLOROT_UNIFORM:
        return "glorot_uniform"
    if init.name == "orthogonal" and rank < 2:
        raise refusal("`orthogonal` initialiser for a weight that is no matrix")
    if init.name not in _FUNCTIONS:
        raise refusal(f"initialiser `{init.name}`")
    values = {k: given.get(k, o.default) for k, o in INITIALIZERS[init.name].items()}
    if values.get("distribution") == "normal":
        values["distribution"] = "untruncated_normal"
    keywords = (f"{_KEYWORDS.get(k, k)}={value!r}" for k, value in values.items())
    return f"{_FUNCTIONS[init.name]}_initializer({', '.join(keywords)})"


def weight_init(init: Initializer) -> str | float | None:
    """None for RETURNN's default."""
    return None if init == GLOROT_UNIFORM else initializer(init)


def bias_init(init: Initializer) -> str | float | None:
    return None if init == ZEROS else initializer(init, rank=1)
