"""A function on named tensors as an ONNX model, and that model in ONNX Runtime."""

from __future__ import annotations

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx_ir as ir
import onnxruntime
import torch
from onnx_ir.passes import common as passes
from torch import Tensor

from codegen.export.onnx_loops import close_loops, values_read
from codegen.export.onnx_operators import TRANSLATIONS, widen_unsupported
from codegen.running.arrays import Arrays

Named = dict[str, Tensor]
# For each axis of a tensor: its size, or a name if that varies.
Shapes = Mapping[str, Sequence[int | str]]

OPSET = 18
_MOST_BYTES = 2**31 - 2**26  # protobuf's limit, less some room for the graph


def traced(
    model: Any,
    function: Callable[[Named], Named],
    example: Named,
    shapes: Shapes,
    outputs: Sequence[str],
) -> ir.Model:
    """`function` may use the weights of `model`. Axes of one name have one size."""

    if not example:  # the tracer needs an input
        spare, sizes = {"spare": torch.zeros([])}, {**shapes, "spare": []}
        found = traced(model, lambda _: function({}), spare, sizes, outputs)
        drop(found, spare)
        return found

    class Function(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, tensors: list[Tensor]) -> list[Tensor]:
            results = function(dict(zip(example, tensors, strict=True)))
            return [_copy(results[name]) for name in outputs]

    free = [
        {
            axis: torch.export.Dim.DYNAMIC
            for axis, size in enumerate(shapes[name])
            if isinstance(size, str)
        }
        for name in example
    ]
    with _quiet():
        program = torch.onnx.export(
            Function().eval(),
            ([x.clone() for x in example.values()],),
            dynamic_shapes=(free,),
            opset_version=OPSET,
            optimize=False,  # ONNX Runtime does that when it loads the file
            verbose=False,
            custom_translation_table=TRANSLATIONS,
        )
    _check_any_size(program.exported_program)
    widen_unsupported(program.model)
    close_loops(program.model)
    _tidy(program.model, [*example, *outputs], shapes)
    return program.model


def _check_any_size(program: Any) -> None:
    """The tracer follows one side of an `if` on a size, and notes which sizes take it."""
    for size, bounds in program.range_constraints.items():
        if str(size).startswith("s") and bounds.upper < _MOST_BYTES:
            raise ValueError(f"its trace holds only up to a size of {bounds.upper}")


def _copy(x: Tensor) -> Tensor:
    """Each output needs a value of its own, to bear its name."""
    return torch.onnx.ops.symbolic("Identity", [x], dtype=x.dtype, shape=x.shape)


def _tidy(model: ir.Model, names: list[str], shapes: Shapes) -> None:
    passes.RemoveUnusedNodesPass()(model)
    passes.ClearMetadataAndDocStringPass()(model)  # it has this machine's paths
    graph = model.graph
    for node in graph.all_nodes():
        for value in node.outputs:
            value.name = f"/{value.name}"  # unlike any input or output
            value.shape = None  # a trace assumes that no size is below 2
    for value, name in zip([*graph.inputs, *graph.outputs], names, strict=True):
        value.name, value.shape = name, ir.Shape(shapes[name])
    model.producer_name, model.producer_version = "netgen", None


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter prints whole graphs when it fails."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)


def inputs_of(model: ir.Model, outputs: Collection[str]) -> set[str]:
    """The inputs that some outputs depend on."""
    needed = {x for x in model.graph.outputs if x.name in outputs}
    for node in reversed(model.graph):
        if not needed.isdisjoint(node.outputs):
            needed.update(values_read(node))
    return {x.name for x in model.graph.inputs if x in needed}


def drop(model: ir.Model, names: Collection[str]) -> None:
    """Removes outputs, and inputs that only those have needed."""
    for values in model.graph.outputs, model.graph.inputs:
        values[:] = [x for x in values if x.name not in names]
        passes.RemoveUnusedNodesPass()(model)


def save(model: ir.Model, path: Path) -> None:
    """Weights that are too large for the file go into NAME.data beside it."""
    size = sum(x.const_value.nbytes for x in model.graph.initializers.values())
    ir.save(
        model,
        path,
        format="protobuf",
        external_data=f"{path.name}.data" if size > _MOST_BYTES else None,
    )


class Session:
    """Runs a file on those of some arrays that it takes."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its errors are raised all the same
        self._session = onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, arrays: Arrays) -> Arrays:
        given = {x.name: arrays[x.name] for x in self._session.get_inputs()}
        names = [x.name for x in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, given), strict=True))
