"""The batches that an export is traced with and tried on, and the verdict."""

from __future__ import annotations

import math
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
    length = 11
    while length < _MOST_FRAMES and _fewest_frames(graph, length) < 5:
        length = 2 * length + 1
    return length


def leaves_no_frame(graph: Graph, batch: Arrays) -> bool:
    """Whether some tensor may be empty, which not all of ONNX Runtime's kernels take."""
    lengths = (
        batch[name].shape[axis]
        for name, node in graph.inputs.items()
        for axis, dim in enumerate(node.type.dims)
        if dim.is_dynamic
    )
    return _fewest_frames(graph, min(lengths, default=1)) < 1


def _fewest_frames(graph: Graph, length: int) -> float:
    """On any axis, if all inputs have this length."""

    def leaf(atom: formulas.Atom) -> formulas.Formula:
        return formulas.number(atom[2] if atom[0] == "size" else length)

    dims = {dim for node in reach(graph.roots) for dim in node.type.dynamic_dims}
    sizes = (formulas.substitute(d.formula, leaf) for d in dims if not d.is_computed)
    return min((sum(float(n) for _, n in size) for size in sizes), default=math.inf)


def trials(
    graph: Graph, run: Callable[[Arrays], Result]
) -> list[tuple[Arrays, Result]]:
    """Batches that the model takes, with its results. The first is for tracing."""
    usual = usual_length(graph)
    cases: list[tuple[Arrays, Result]] = []
    errors: list[Exception] = []
    for_tracing = [(3, usual), (5, usual + 1), (2, usual - 2), (3, 4)]
    for seed, (rows, length) in enumerate(
        [*for_tracing, (1, 2 * usual), (2, 2), (1, 1)]
    ):
        if seed == len(for_tracing) and not cases:
            raise RunError(f"the model fails on each random batch: {errors[0]}")
        for batch in _batches(graph, rows, length, seed):
            try:
                cases.append((batch, run(batch)))
            except (ValueError, IndexError, RuntimeError) as error:
                errors.append(error)
            else:
                break
    return cases


def _batches(graph: Graph, rows: int, length: int, seed: int) -> Iterator[Arrays]:
    """Ever tamer ones. In the first, dims differ in size, so that none are mixed up."""
    lens = np.linspace(length, length // 3, rows).astype(int).tolist()
    yield random_batch(graph, lens, 2, seed)
    yield (batch := random_batch(graph, lens, 0, seed))
    for value in 1, 0:
        whole = (name for name, node in graph.inputs.items() if not node.type.is_float)
        yield batch | {name: np.full_like(batch[name], value) for name in whole}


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
