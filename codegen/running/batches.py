"""The arguments of a run: random ones, or those in a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from codegen.diagnostics import quoted_list
from codegen.dims import Dim
from codegen.ir.interface import lens_names, parameter_names
from codegen.ir.nodes import Graph
from codegen.running.arrays import Arrays, read_arrays
from codegen.running.errors import RunError


def random_batch(
    graph: Graph, lens: Sequence[int], spread: int = 0, seed: int = 0
) -> Arrays:
    """Rows of these lengths, and `spread` more on each further dynamic dim.

    Without a spread, a loop over one axis may read another.
    """
    rng, batch = np.random.default_rng(seed), {}
    lens_of: dict[Dim, NDArray[np.int32]] = {}
    for name, node in sorted(graph.inputs.items()):
        x = node.type
        for dim, keyword in lens_names(name, x).items():
            longer = np.array(lens, np.int32) + spread * len(lens_of)
            batch[keyword] = lens_of.setdefault(dim, longer)
        shape = [
            dim.size or (lens_of[dim].max() if dim.is_dynamic else len(lens))
            for dim in x.dims
        ]
        if x.is_float:
            batch[name] = rng.normal(size=shape).astype(x.dtype)
        else:
            limit = x.sparse.static_size if x.sparse else 2
            batch[name] = rng.integers(limit, size=shape).astype(x.dtype)
    return {name: np.asarray(batch[name]) for name in parameter_names(graph)}


def read_batch(graph: Graph, path: Path) -> Arrays:
    batch, known = read_arrays(path), parameter_names(graph)
    # The file may be for the whole model, of which this is a part.
    whole = parameter_names(replace(graph, inputs=graph.root.arguments))
    if unknown := sorted(batch.keys() - whole):
        raise RunError(
            f"{path} holds {quoted_list(unknown)}, but the model takes only "
            f"{quoted_list(known)}"
        )
    # TensorFlow reads only this machine's byte order.
    return {
        name: x.astype(x.dtype.newbyteorder("="))
        for name, x in batch.items()
        if name in known
    }
