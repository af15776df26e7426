"""How a method starts: it checks its inputs, and zeroes their padding."""

from __future__ import annotations

import keyword

from codegen.dims import BATCH, Dim, TensorType
from codegen.dims.formula import leaves
from codegen.graph.interface import lens_names
from codegen.graph.nodes import INPUT, Graph, Node
from codegen.targets.python.code import Variable, call, literal
from codegen.targets.tensorflow.frames import Cursor
from codegen.targets.tensorflow.lowering import Lowering
from codegen.targets.tensorflow.values import Value


def used_inputs(graph: Graph, nodes: list[Node]) -> list[str]:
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


def read_inputs(
    graph: Graph, used: list[str], lowering: Lowering, cursor: Cursor
) -> list[str]:
    """Writes the first statements of a method, and gives its parameters."""
    types = {name: node.type for name, node in sorted(graph.inputs.items())}
    lens_of = {name: lens_names(name, x) for name, x in types.items()}
    check = cursor.code.variable(("check",), ("checker",))
    cursor.do("InputChecker()", [check])
    checked = {name: _checked(name, types[name], check, cursor) for name in used}
    required = set(used)
    for dim in sorted({dim for name in used for dim in lens_of[name]}, key=str):
        first, *others = names = [lens[dim] for lens in lens_of.values() if dim in lens]
        if others:
            text = call(
                f"{check}.shared_lengths", literal(dim.path), **{n: n for n in names}
            )
        else:
            text = call(f"{check}.lengths", literal(first), first, literal(dim.path))
            required.add(first)
        lens = Value(text, (BATCH,), "int32")
        cursor.set_lens(dim, cursor.define((dim.path, "lens"), lens, shown=False))
    values = {name: _cleaned(name, types[name], checked[name], cursor) for name in used}
    for node in lowering.program.nodes:
        if node.op is INPUT:
            cursor.frame.values[node] = values[node.layer[0]]
    return [
        f"{name}: tf.Tensor" if name in required else f"{name}: tf.Tensor | None = None"
        for tensor, lens in lens_of.items()
        for name in (tensor, *lens.values())
    ]


def _checked(name: str, x: TensorType, check: Variable, cursor: Cursor) -> Value:
    sizes = {
        d.path.replace(".", "_"): cursor.size(d) if d.is_static else "None"
        for d in x.dims
    }
    dims = [f"{dim}={size}" for dim, size in sizes.items()]
    if any(keyword.iskeyword(dim) or not dim.isascii() or "__" in dim for dim in sizes):
        dims = [
            f"**{{{', '.join(f'{literal(dim)}: {n}' for dim, n in sizes.items())}}}"
        ]
    variable = cursor.code.variable((name,), fixed=name)
    text = call(check, literal(name), name, f"tf.{x.dtype}", *dims)
    cursor.do(text, [variable], is_effect=True)
    return Value(str(variable), x.dims, x.dtype)


def _cleaned(name: str, x: TensorType, checked: Value, cursor: Cursor) -> Value:
    """The input in the common layout, without what its padding held."""

    def assigned(value: Value, dims: tuple[Dim, ...] | None) -> Value:
        variable = cursor.code.variable((name,), fixed=name, dims=dims)
        cursor.do(value.code, [variable])
        return value.then(str(variable))

    value = cursor.masked(checked.transposed(x.layout))
    if value != checked:
        value = assigned(value, x.layout)
    if x.sparse:
        labels = (literal(x.sparse.path), cursor.size(x.sparse))
        value = assigned(
            value.then(call("check_indices", literal(name), value, *labels)), None
        )
    for axis, dim in enumerate(x.layout):
        if not dim.is_static and dim.path not in cursor.frame.sizes:
            cursor.set_size(dim, f"tf.shape({value})[{axis}]")
    return value
