"""A stream's step and its finish as two ONNX files."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from codegen.export import onnx_graphs
from codegen.export.onnx_call import (
    as_arrays,
    as_tensors,
    check_names,
    first_line,
    shapes_of,
)
from codegen.export.onnx_graphs import Named
from codegen.export.stream_trials import chunk_names, state_shapes, trial_chunks
from codegen.export.traceable import plain_model, traceable_model
from codegen.export.trials import compare
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import Graph
from codegen.planning.streaming.axis import StreamedAxis
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError


def write_stream(
    graph: Graph, weights: Arrays, folder: Path, note: str, dim: str
) -> None:
    """The state's tensor KEY is the input `KEY_in`, and the step's output `KEY_out`."""
    check_names(graph)
    _, plain = plain_model(graph, weights, stream=dim)
    _, traceable = traceable_model(graph, weights, stream=dim)
    stream = _Stream(graph, StreamedAxis(graph, dim), plain)
    try:
        for name, run in ("step", stream.step), ("finish", stream.finish):
            exported = stream.traced(traceable, run)
            exported.doc_string = note
            if name == "step":  # as RASR finds the states of an encoder
                pairs = {f"STATE_{key}_in": f"{key}_out" for key in stream.shapes}
                exported.metadata_props.update(pairs)
            onnx_graphs.save(exported, folder / f"{name}.onnx")
        stream.try_files(folder)
    except Exception as error:  # tracer, exporter and runtime have their own
        problem = first_line(error)
        raise RunError(f"the stream cannot be exported to ONNX: {problem}") from error


class _Stream:
    """Has the methods on one flat dict of tensors."""

    def __init__(self, graph: Graph, axis: StreamedAxis, plain: Any) -> None:
        self._graph, self._axis, self._plain = graph, axis, plain
        self._chunk = chunk_names(graph, axis)
        self.shapes = state_shapes(as_arrays(plain.initial_state(1)))

    def step(self, model: Any, given: Named) -> Named:
        state, inputs = self._split(given)
        outputs, state = model.step(state, **inputs)
        return outputs | {f"{key}_out": x for key, x in state.items()}

    def finish(self, model: Any, given: Named) -> Named:
        state, inputs = self._split(given)
        return model.finish(
            state, **{n: inputs[n] for n in inputs.keys() - self._chunk}
        )

    def traced(self, model: Any, run: Callable[[Any, Named], Named]) -> Any:
        """With a state that has grown, since a trace fixes each size below 2."""
        graph, example = self._graph, self._calls(3)[1]
        types = {name: node.type for name, node in graph.inputs.items()}
        for name, node in called_outputs(graph).items():
            types[name] = node.type.with_dims(node.type.layout)
        shapes = shapes_of(types)
        for name in called_outputs(graph):
            shapes[name] = [
                x if x == "batch" or isinstance(x, int) else f"{name}.{x}"
                for x in shapes[name]
            ]
        for key, shape in self.shapes.items():
            shapes[f"{key}_in"] = shape
            shapes[f"{key}_out"] = [
                f"{x}_out" if f"{key}." in str(x) else x for x in shape
            ]
        outputs = list(run(self._plain, as_tensors(example)))
        found = onnx_graphs.traced(
            model, partial(run, model), as_tensors(example), shapes, outputs
        )
        onnx_graphs.drop(found, example.keys() - onnx_graphs.inputs_of(found, outputs))
        return found

    def try_files(self, folder: Path) -> None:
        for name, run in ("step", self.step), ("finish", self.finish):
            session = onnx_graphs.Session(folder / f"{name}.onnx")
            for given in (*self._calls(1), *self._calls(2)):
                expected = as_arrays(run(self._plain, as_tensors(given)))
                compare(session(given), expected, {n: given[n] for n in self._chunk})

    def _calls(self, rows: int) -> list[Arrays]:
        """What each step of a trial gets."""
        state, calls = self._plain.initial_state(rows), []
        for inputs in trial_chunks(self._graph, self._axis, rows):
            calls.append(inputs | {f"{key}_in": x.numpy() for key, x in state.items()})
            _, state = self._plain.step(state, **inputs)
        return calls

    def _split(self, given: Named) -> tuple[Named, Named]:
        inputs = dict(given)
        return {key: inputs.pop(f"{key}_in") for key in self.shapes}, inputs
