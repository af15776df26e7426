"""The chunks that the export of a stream is tried on."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from codegen.export.trials import usual_length
from codegen.ir.interface import lens_names
from codegen.ir.nodes import Graph
from codegen.planning.streaming.axis import StreamedAxis
from codegen.running.arrays import Arrays
from codegen.running.batches import random_batch


def chunk_names(graph: Graph, axis: StreamedAxis) -> set[str]:
    """The keywords that only a step takes."""
    lens = (lens_names(name, graph.inputs[name].type).values() for name in axis.inputs)
    return {*axis.inputs, *(name for own in lens for name in own)}


def trial_chunks(graph: Graph, axis: StreamedAxis, rows: int) -> Iterator[Arrays]:
    """All inputs of each step. The first two chunks are long, and have frames in each row."""
    usual, own = 4 * usual_length(graph), chunk_names(graph, axis)
    others = random_batch(graph, [5, 3, 4][:rows], 2)
    sizes = [(usual, usual - 3), (usual + 1, 5), (1, 0), (7, 2), (2, 0)]
    for seed, (most, fewest) in enumerate(sizes):
        lens = np.linspace(most, fewest, rows).astype(int).tolist()
        chunk = random_batch(graph, lens, 0, seed)
        yield others | {name: chunk[name] for name in own}


def state_shapes(first: Arrays) -> dict[str, list[int | str]]:
    """An axis that starts empty grows."""
    return {
        key: ["batch", *(size or f"{key}.size" for size in x.shape[1:])]
        for key, x in first.items()
    }
