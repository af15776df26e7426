"""The model's own methods: their signatures and their results."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.dims import Dim
from codegen.graph.interface import lens_names
from codegen.graph.nodes import Graph
from codegen.planning.program import Program
from codegen.targets.python.code import Function, call, literal
from codegen.targets.tensorflow.frames import Cursor
from codegen.targets.tensorflow.inputs import read_inputs, used_inputs
from codegen.targets.tensorflow.lowering import Lowering


def entry_point(graph: Graph, lowering: Lowering, name: str) -> Function:
    cursor = Cursor(lowering.code, lowering.root, graph.root, ())
    used = used_inputs(graph, lowering.program.nodes)
    parameters = read_inputs(graph, used, lowering, cursor)
    if lowering.program.is_search:
        cursor.do("False", [lowering.training])
        size = lowering.beam_size
        cursor.do(f"check_beam_size({size})", [size], is_effect=True)
    lowering.run()
    results = (
        _losses(lowering, cursor) if name == "losses" else _outputs(lowering, cursor)
    )
    cursor.do(
        f"return {{{', '.join(f'{literal(k)}: {v}' for k, v in results.items())}}}"
    )
    last = "beam_size: int" if lowering.program.is_search else "training: bool = False"
    result_type = "Loss" if name == "losses" else "tf.Tensor"
    signature = (
        f"(self, *, {', '.join([*parameters, last])}) -> dict[str, {result_type}]"
    )
    function = Function(graph.root, name, lowering.root.statements, signature=signature)
    names = [parameter.partition(":")[0] for parameter in (*parameters, last)]
    function.parameters = [lowering.code.variable(fixed=name) for name in names]
    function.parameters += [lowering.beam_size, lowering.training]
    return function


def summary(graph: Graph, program: Program) -> str:
    """What a call takes and gives, for a docstring."""
    if not program.results:
        return "A call gives nothing: all of this model is in its other methods."
    inputs = {name: graph.inputs[name] for name in used_inputs(graph, program.nodes)}
    outputs = {name: graph.outputs[name] for name in program.results}

    def listed(tensors: Iterable[tuple[str, Iterable[Dim]]]) -> list[str]:
        return [
            f"{name} [{', '.join(map(str, dims))}]" for name, dims in sorted(tensors)
        ]

    takes = listed((name, node.type.dims) for name, node in inputs.items())
    gives = listed((name, node.type.layout) for name, node in outputs.items())
    text = f"{', '.join(takes)} -> {', '.join(gives)}"
    if len(text) <= 78:
        return text.strip()
    return "\n".join([*(f"Takes {t}." for t in takes), *(f"Gives {g}." for g in gives)])


def _outputs(lowering: Lowering, cursor: Cursor) -> dict[str, str]:
    results = {}
    for name, node in lowering.program.results.items():
        value = cursor.value(node).as_tensor()
        searched = node.leaves if lowering.program.is_search else None
        rows = cursor.frame.rows_of(searched.batch if searched else node.type.batch)
        if lowering.program.is_search:
            for part, suffix in (
                ("labels", ""),
                ("lens", "_lens"),
                ("scores", "_scores"),
            ):
                results[name + suffix] = _unpadded(f"{value}.{part}", rows)
            continue
        results[name] = _unpadded(cursor.masked(value).code, rows)
        for dim, lens in lens_names(name, node.type).items():
            results[lens] = _unpadded(cursor.lens(dim).code, rows)
    return results


def _unpadded(text: str, rows: str | None) -> str:
    """Under XLA, an `if` without `default` drops its false rows only at the very end."""
    return call(f"{rows}.unpadded", text) if rows else text


def _losses(lowering: Lowering, cursor: Cursor) -> dict[str, str]:
    return {
        name: cursor.value(node).code for name, node in lowering.program.results.items()
    }
