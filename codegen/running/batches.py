"""The arguments of a run: random ones, or those in a file."""

from pathlib import Path

import numpy as np

from codegen.diagnostics import quoted_list
from codegen.ir.interface import lens_names, parameter_names
from codegen.ir.nodes import Graph
from codegen.running.arrays import Arrays, RunError, read_arrays


def random_batch(graph: Graph, length: int) -> Arrays:
    """Two rows, a full one and one of half its length. It is the same in every run."""
    rng, batch = np.random.default_rng(0), {}
    # Alike on every axis, so that a loop over one axis may read another.
    lens = np.array([length, (length + 1) // 2], np.int32)
    padded = {"batch": len(lens), "dynamic": length}
    for name, node in sorted(graph.inputs.items()):
        x = node.type
        shape = [padded.get(dim.kind) or dim.static_size for dim in x.dims]
        if x.is_float:
            batch[name] = rng.normal(size=shape).astype(x.dtype)
        else:
            limit = x.sparse.static_size if x.sparse else 2
            batch[name] = rng.integers(limit, size=shape).astype(x.dtype)
        batch.update(dict.fromkeys(lens_names(name, x).values(), lens))
    return batch


def read_batch(graph: Graph, path: Path) -> Arrays:
    batch, known = read_arrays(path), parameter_names(graph)
    if unknown := sorted(batch.keys() - known):
        raise RunError(
            f"{path} holds {quoted_list(unknown)}, but the model takes only "
            f"{quoted_list(known)}"
        )
    # TensorFlow reads only this machine's byte order.
    return {name: x.astype(x.dtype.newbyteorder("=")) for name, x in batch.items()}
