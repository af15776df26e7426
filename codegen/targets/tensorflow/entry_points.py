"""The model's own methods: their arguments, the checks on those, and their results."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.dims import BATCH, Dim
from codegen.dims.formula import leaves
from codegen.graph.interface import lens_names
from codegen.graph.nodes import INPUT, Graph, Node
from codegen.targets.python.code import Function, call, literal
from codegen.targets.tensorflow.frames import Cursor
from codegen.targets.tensorflow.lowering import Lowering
from codegen.targets.tensorflow.values import Value


def entry_point(graph: Graph, lowering: Lowering, name: str) -> Function:
    cursor = Cursor(lowering.code, lowering.root, graph.root, ())
    used = _used_inputs(graph, lowering.program.nodes)
    parameters = _read_inputs(graph, used, lowering, cursor)
    if lowering.program.is_search:
        cursor.do("False", [lowering.training])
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


def summary(inputs: dict[str, Node], outputs: dict[str, Node]) -> str:
    """What a call takes and gives, for a docstring."""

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


def _used_inputs(graph: Graph, nodes: list[Node]) -> list[str]:
    """The inputs that a program reads, and for each dim that those lack, one more."""
    names = {node.layer[0] for node in nodes if node.op is INPUT}
    dims = {dim for node in nodes for dim in node.type.dims}
    dims.update(
        v for node in nodes for v in node.options.values() if isinstance(v, Dim)
    )
    paths = {
        atom[1] for dim in dims if not dim.is_static for atom in leaves(dim.formula)
    }
    if any(dim.is_dynamic for dim in dims):
        paths.add(BATCH.path)
    for path in sorted(paths, key=lambda path: (path == BATCH.path, path)):
        having = [
            name
            for name, node in sorted(graph.inputs.items())
            if any(dim.path == path and not dim.is_static for dim in node.type.dims)
        ]
        if having and names.isdisjoint(having):
            names.add(having[0])
    return sorted(names)


def _read_inputs(
    graph: Graph, used: list[str], lowering: Lowering, cursor: Cursor
) -> list[str]:
    """Checks the inputs and zeroes their padding. Gives the method's parameters."""
    code, values = lowering.code, {}
    lens_of = {
        name: lens_names(name, node.type) for name, node in sorted(graph.inputs.items())
    }
    checker = code.variable(("inputs",), ("checker",))
    cursor.do("InputChecker()", [checker])
    for name in used:
        x, variable = graph.inputs[name].type, code.variable((name,), fixed=name)
        sizes = (cursor.size(dim) if dim.is_static else "None" for dim in x.dims)
        shape = ", ".join(
            f"{literal(d.path)}: {n}" for d, n in zip(x.dims, sizes, strict=True)
        )
        text = call(
            f"{checker}.tensor", literal(name), name, f"tf.{x.dtype}", f"{{{shape}}}"
        )
        cursor.do(text, [variable], is_effect=True)
        values[name] = Value(str(variable), x.dims, x.dtype)
    required = set(used)
    for dim in sorted({dim for name in used for dim in lens_of[name]}, key=str):
        candidates = [names[dim] for names in lens_of.values() if dim in names]
        required.update(candidates if len(candidates) == 1 else ())
        text = call(
            f"{checker}.lengths", literal(dim.path), **{n: n for n in candidates}
        )
        cursor.set_lens(
            dim,
            cursor.define(
                (dim.path, "lens"), Value(text, (BATCH,), "int32"), shown=False
            ),
        )
    for name, value in values.items():
        x = graph.inputs[name].type
        clean = cursor.masked(value.transposed(x.layout))
        if x.sparse:
            checks = (literal(x.sparse.path), cursor.size(x.sparse))
            clean = clean.then(call("check_indices", literal(name), clean, *checks))
        variable = code.as_variable(clean.code) or code.variable((name,), fixed=name)
        if str(variable) != clean.code:
            variable.dims = x.layout
            cursor.do(clean.code, [variable])
        values[name] = clean.then(str(variable))
        for axis, dim in enumerate(x.layout):
            if not dim.is_static and dim.path not in cursor.frame.sizes:
                cursor.set_size(dim, f"tf.shape({variable})[{axis}]")
    for node in lowering.program.nodes:
        if node.op is INPUT:
            cursor.frame.values[node] = values[node.layer[0]]
    return [
        f"{name}: tf.Tensor" if name in required else f"{name}: tf.Tensor | None = None"
        for tensor, lens in lens_of.items()
        for name in (tensor, *lens.values())
    ]


def _outputs(lowering: Lowering, cursor: Cursor) -> dict[str, str]:
    results = {}
    for name, node in lowering.program.results.items():
        value = cursor.value(node).as_tensor()
        if lowering.program.is_search:
            for part, suffix in (
                ("labels", ""),
                ("lens", "_lens"),
                ("scores", "_scores"),
            ):
                results[name + suffix] = f"{value}.{part}"
            continue
        results[name] = cursor.masked(value).code
        for dim, lens in lens_names(name, node.type).items():
            results[lens] = cursor.lens(dim).code
    return results


def _losses(lowering: Lowering, cursor: Cursor) -> dict[str, str]:
    return {
        name: cursor.value(node).code for name, node in lowering.program.results.items()
    }
