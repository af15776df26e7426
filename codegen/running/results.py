"""The results of a run as text: each one's dims, and below it its lengths."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from codegen.dims import TensorType
from codegen.ir.interface import called_outputs, lens_names
from codegen.ir.nodes import Graph
from codegen.running.arrays import Arrays


def describe_call(graph: Graph, results: Arrays) -> str:
    lines = []
    for name, node in called_outputs(graph).items():
        lines.append(_heading(name, results[name], map(str, node.type.layout)))
        for lens in lens_names(name, node.type).values():
            lines.append(f"  {lens}: {results[lens].tolist()}\n")
    return "".join(lines)


def describe_search(graph: Graph, results: Arrays) -> str:
    lines = []
    for name, loop in graph.searches.items():
        scores = results[f"{name}_scores"].astype(float).round(2)
        lines += [
            _heading(name, results[name], ("batch", "beam", "steps")),
            f"  {name}_lens: {results[f'{name}_lens'].tolist()}\n",
            f"  {name}_scores: {scores.tolist()}\n",
        ]
        along = {key: node.type.layout for key, node in loop.along.items()}
        if f"{name}_frames" in results:
            along["frames"] = ()
        for key, own in along.items():
            dims = dict.fromkeys(("batch", "beam", "steps", *map(str, own)))
            lines.append(_heading(f"{name}_{key}", results[f"{name}_{key}"], dims))
            for lens in lens_names(f"{name}_{key}", TensorType(tuple(own))).values():
                lines.append(f"  {lens}: {results[lens].tolist()}\n")
    return "".join(lines)


def describe_losses(graph: Graph, results: Arrays) -> str:
    lines = []
    for name in graph.losses:
        total, count = results[f"{name}_total"], results[f"{name}_count"]
        note = "" if count else " (no row counts, as with more labels than frames)"
        lines.append(f"{name}: total {total:g}, count {count:g}{note}\n")
    return "".join(lines)


DESCRIPTIONS = {
    "call": describe_call,
    "search": describe_search,
    "losses": describe_losses,
}


def _heading(name: str, x: NDArray[Any], dims: Iterable[str]) -> str:
    sizes = (f"{dim}={size}" for dim, size in zip(dims, x.shape, strict=True))
    return f"{name}: {x.dtype} [{', '.join(sizes)}]\n"
