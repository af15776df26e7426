"""The model's own methods: their signatures and their results."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.dims import Dim, TensorType
from codegen.ir.interface import lens_names, used_inputs
from codegen.ir.nodes import Graph
from codegen.lowering.beams import recorded_types
from codegen.lowering.context import MethodContext, ModelContext
from codegen.lowering.cursor import Cursor
from codegen.lowering.dialect import Dialect
from codegen.lowering.inputs import read_inputs
from codegen.lowering.references import TENSOR, Variable
from codegen.lowering.statements import Function, Return
from codegen.lowering.values import Value
from codegen.lowering.walk import lower_nodes
from codegen.planning.program import Program
from codegen.planning.searches import SEARCH
from codegen.pycode.build import attribute, call, method, subscript, tree
from codegen.pycode.formatting import LONGEST_SUMMARY
from codegen.pycode.tree import Expression, Name


def entry_point(
    graph: Graph, dialect: Dialect, model: ModelContext, name: str, program: Program
) -> Function:
    context = MethodContext(model, program)
    cursor = Cursor(context.root, graph.root, ())
    parameters = read_inputs(graph, program.nodes, cursor, program.chunk)
    if isinstance(context.training, Variable):
        if program.is_search or program.is_stream:
            cursor.assign(False, context.training)
        else:
            parameters.append(context.training)
    if program.is_stream:
        parameters.insert(0, context.stream)
        _begin_chunk(context, cursor)
    elif program.is_search:
        size = context.beam_size
        cursor.assign(call("check_beam_size", size), size).is_effect = True
        parameters.append(size)
    lower_nodes(context, dialect.lowerers)
    if name == "losses":
        results = {
            key: cursor.value(node).code for key, node in program.results.items()
        }
    else:
        results = _outputs(program, cursor)
    cursor.add(Return(cursor.origin, tree(results)))
    dialect.spell_statements(context.root.statements)
    result_type = Name("Loss") if name == "losses" else TENSOR
    returns = subscript(Name("dict"), Name("str"), result_type)
    return Function(graph.root, name, context.root.statements, parameters, [], returns)


def _begin_chunk(context: MethodContext, cursor: Cursor) -> None:
    stream, program = context.stream, context.program
    stream.state_of = cursor.scope
    if program.chunk is not None:
        cursor.assign(method(stream, "begin", cursor.lens(program.chunk)))
    if program.is_search:
        cursor.assign(attribute(stream, "beam_size"), context.beam_size)


def summary(graph: Graph, program: Program | None) -> str:
    """What a call takes and gives, for a docstring."""
    if program is None:
        return f"Just the {' and the '.join(graph.parts)} of the spec's model."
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
    if len(text) <= LONGEST_SUMMARY:
        return text.strip()
    return "\n".join([*(f"Takes {t}." for t in takes), *(f"Gives {g}." for g in gives)])


def _outputs(program: Program, cursor: Cursor) -> dict[str, Expression]:
    results: dict[str, Expression] = {}
    for name, node in program.results.items():
        value = cursor.value(node).as_tensor()
        searched = node.leaves if node.op is SEARCH else None
        rows = cursor.frame.rows_of(searched.batch if searched else node.type.batch)
        if searched:
            found = _hypotheses(name, value, recorded_types(program, searched), cursor)
            results |= {key: _unpadded(code, rows) for key, code in found.items()}
            continue
        results[name] = _unpadded(cursor.masked(value).code, rows)
        for dim, lens in lens_names(name, node.type).items():
            results[lens] = _unpadded(cursor.lens(dim).code, rows)
    return results


def _hypotheses(
    name: str, found: Value, recorded: dict[str, TensorType], cursor: Cursor
) -> dict[str, Expression]:
    steps = attribute(found, "steps")
    results: dict[str, Expression] = {
        name: subscript(steps, "labels"),
        f"{name}_lens": attribute(found, "lens"),
        f"{name}_scores": attribute(found, "scores"),
    }
    for key, x in sorted(recorded.items()):
        results[f"{name}_{key}"] = subscript(steps, key)
        for dim, lens in lens_names(f"{name}_{key}", x).items():
            results[lens] = cursor.lens(dim).code
    return results


def _unpadded(code: Expression, rows: Variable | None) -> Expression:
    """Under XLA, an `if` without `default` drops its false rows only at the very end."""
    return call("without_padding_rows", code, rows) if rows else code
