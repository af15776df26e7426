"""The model's call as one ONNX file."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from codegen.diagnostics import Diagnostic, SpecError
from codegen.dims import TensorType
from codegen.export import onnx_graphs
from codegen.export.traceable import plain_model, traceable_model
from codegen.export.trials import compare, leaves_no_frame, trials
from codegen.ir.interface import called_outputs, lens_names, used_inputs
from codegen.ir.nodes import Graph, Node
from codegen.ir.reachability import reach
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError


def write_call(graph: Graph, weights: Arrays, path: Path, note: str) -> None:
    """`note` becomes the file's doc string."""
    check_names(graph)
    try:
        _write_and_try(graph, weights, path, note)
    except RunError:
        raise
    except Exception as error:  # tracer, exporter and runtime have their own
        nodes = list(called_outputs(graph).values())
        raise blame(graph, weights, nodes, error) from error


def shapes_of(types: dict[str, TensorType]) -> dict[str, list[int | str]]:
    """Of these tensors and of their lengths."""
    shapes: dict[str, list[int | str]] = {}
    for name, x in types.items():
        shapes[name] = [dim.size or str(dim) for dim in x.dims]
        shapes |= {lens: [str(x.batch)] for lens in lens_names(name, x).values()}
    return shapes


def as_tensors(arrays: Arrays) -> onnx_graphs.Named:
    return {name: torch.from_numpy(x) for name, x in arrays.items()}


def _write_and_try(graph: Graph, weights: Arrays, path: Path, note: str) -> None:
    _, plain = plain_model(graph, weights)
    cases = trials(graph, lambda batch: as_arrays(plain(**batch)))
    example, results = cases[0]
    types = {name: node.type for name, node in graph.inputs.items()}
    for name, node in called_outputs(graph).items():
        types[name] = node.type.with_dims(node.type.layout)
    _, model = traceable_model(graph, weights)
    exported = onnx_graphs.traced(
        model,
        lambda inputs: model(**inputs),
        as_tensors(example),
        shapes_of(types),
        list(results),
    )
    exported.doc_string = note
    onnx_graphs.save(exported, path)
    session = onnx_graphs.Session(path)
    for batch, expected in cases:
        try:
            found = session(batch)
        except Exception:  # ONNX Runtime's errors have no class in common
            if not leaves_no_frame(graph, batch):
                raise
        else:
            compare(found, expected, batch)


def as_arrays(tensors: onnx_graphs.Named) -> Arrays:
    return {name: x.numpy() for name, x in tensors.items()}


def check_names(graph: Graph) -> None:
    taken = shapes_of({name: node.type for name, node in graph.inputs.items()})
    problems = [
        Diagnostic(
            node.position,
            f"in ONNX, an input and an output cannot both be called `{clash}`",
            hint="rename the output",
        )
        for name, node in called_outputs(graph).items()
        for clash in sorted(shapes_of({name: node.type}).keys() & taken.keys())[:1]
    ]
    if problems:
        raise SpecError(problems)


def blame(
    graph: Graph, weights: Arrays, roots: list[Node], error: Exception
) -> SpecError:
    """An error at the first layer that cannot be exported, found by trying fewer."""
    nodes = [
        node
        for node in reach(roots)
        if node.region is None
        and node.type.constant is None
        and not (node.traits.opens or node in graph.inputs.values())
    ]
    errors: dict[int, Exception] = {}

    def fails(count: int) -> bool:
        outputs = {f"result {n}": node for n, node in enumerate(nodes[: count + 1])}
        part = replace(graph, outputs=outputs, losses={}, searches={})
        needed = used_inputs(part, reach(part.roots))
        part.inputs = {name: graph.inputs[name] for name in needed}
        with TemporaryDirectory() as folder:
            try:
                _write_and_try(part, weights, Path(folder, "part.onnx"), "")
            except Exception as found:
                errors[count] = found
        return count in errors

    first = bisect_left(range(len(nodes) - 1), True, key=fails)
    node = (nodes or roots)[first]
    node = node.leaves.control if node.leaves else node
    message = f"`{'.'.join(node.layer)}` cannot be exported to ONNX"
    hint = None
    if len(graph.outputs) > 1:
        hint = "`--only outputs.NAME` exports an output that does not need it"
    reason = first_line(errors.get(first, error))
    return SpecError([Diagnostic(node.position, message, hint, notes=(reason,))])


def first_line(error: BaseException) -> str:
    """Of the error at the root of this one."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
