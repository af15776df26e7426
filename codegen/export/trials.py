"""The batches that an export is traced with and tried on, and the verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np

from codegen.dims import formula as formulas
from codegen.ir.nodes import Graph
from codegen.ir.reachability import reach
from codegen.running.arrays import Arrays
from codegen.running.batches import random_batch
from codegen.running.errors import RunError

Result = TypeVar("Result")
_TOLERANCE = 1e-3  # of a tensor's largest value
_MOST_FRAMES = 2**16


class Mismatch(Exception):
    """An export gives other results than the model."""


def usual_length(graph: Graph) -> int:
    """A length that leaves some frames after all subsampling."""
    dims = {dim for node in reach(graph.roots) for dim in node.type.dims}
    lengths = [dim.formula for dim in dims if dim.is_dynamic and not dim.is_computed]

    def size(formula: formulas.Formula, length: int) -> float:
        def leaf(atom: formulas.Atom) -> formulas.Formula:
            return formulas.number(atom[2] if atom[0] == "size" else length)

        return sum(factor for _, factor in formulas.substitute(formula, leaf))

    length = 11
    while length < _MOST_FRAMES and any(size(each, length) < 5 for each in lengths):
        length = 2 * length + 1
    return length


def trials(
    graph: Graph, run: Callable[[Arrays], Result], most_rows: int = 5
) -> Iterator[tuple[Arrays, Result]]:
    """Batches with the model's results. The first is for tracing; the others differ."""
    usual = usual_length(graph)
    sizes = [(3, usual), (1, 2 * usual), (5, usual + 1), (2, usual - 2), (2, 2), (1, 1)]
    for number, (rows, length) in enumerate(sizes):
        lens = np.linspace(length, length // 3, min(rows, most_rows)).astype(np.int32)
        # Dims get sizes of their own if the model takes that, so that none are mixed up.
        for spread in (2, 0) if length > 2 else (0,):
            batch = random_batch(graph, lens, spread, seed=number)
            try:
                result = run(batch)
            except (ValueError, RuntimeError) as error:
                if number == 0 and not spread:
                    message = f"the model fails on a random batch: {error}"
                    raise RunError(message) from error
            else:
                yield batch, result
                break


def compare(found: Arrays, expected: Arrays, batch: Mapping[str, np.ndarray]) -> None:
    for name, wanted in expected.items():
        if problem := _difference(found[name], wanted):
            given = ", ".join(f"{key} {list(x.shape)}" for key, x in batch.items())
            raise Mismatch(f"its result {problem}, for {given}")


def _difference(found: np.ndarray, wanted: np.ndarray) -> str | None:
    if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
        return f"is {found.dtype} {list(found.shape)}, not {wanted.dtype} {list(wanted.shape)}"
    if wanted.dtype.kind != "f":
        return None if np.array_equal(found, wanted) else "has other values"
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0.1)
    if np.allclose(found, wanted, rtol=0, atol=_TOLERANCE * scale, equal_nan=True):
        return None
    with np.errstate(invalid="ignore"):
        return f"is off by {np.abs(found - wanted)[found != wanted].max():.2g}"
