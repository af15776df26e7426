"""How a method starts: it checks its inputs, and zeroes their padding."""

from __future__ import annotations

import keyword
from collections.abc import Mapping

from codegen.dims import BATCH, Dim, TensorType
from codegen.ir.interface import lens_names, used_inputs
from codegen.ir.nodes import INPUT, Graph, Node
from codegen.lowering.cursor import Cursor
from codegen.lowering.references import Variable
from codegen.lowering.values import Value, dtype_code
from codegen.pycode.build import NONE, call, method, prefix
from codegen.pycode.tree import Expression


def read_inputs(
    graph: Graph, nodes: list[Node], cursor: Cursor, chunk: Dim | None = None
) -> list[Variable]:
    """Writes the first statements of a method, and gives its parameters.

    `chunk` is the dim of which a stream takes some frames.
    """
    used = used_inputs(graph, nodes)
    types = {name: node.type for name, node in sorted(graph.inputs.items())}
    lens_of = {name: lens_names(name, x) for name, x in types.items()}
    given = {
        name: Variable(fixed=name)
        for tensor, lens in lens_of.items()
        for name in (tensor, *lens.values())
    }
    check = Variable([("check",), ("checker",)])
    cursor.assign(call("InputChecker"), check)
    checked = {name: _checked(given[name], types[name], check, cursor) for name in used}
    required = set(used)
    for dim in sorted({dim for name in used for dim in lens_of[name]}, key=str):
        names = [lens[dim] for lens in lens_of.values() if dim in lens]
        required.update(() if names[1:] else names)  # of several, any one will do
        code = _checked_lens(dim, {name: given[name] for name in names}, check)
        lens = Value(code, (BATCH,), "int32")
        cursor.set_lens(dim, cursor.define((dim.path, "lens"), lens, shown=False))
    values = {
        name: _cleaned(name, types[name], checked[name], cursor, chunk) for name in used
    }
    for node in nodes:
        if node.op is INPUT:
            cursor.frame.values[node] = values[node.layer[0]]
    for name in given.keys() - required:
        given[name].make_optional()
    return list(given.values())


def _checked(given: Variable, x: TensorType, check: Variable, cursor: Cursor) -> Value:
    name = str(given.fixed)
    sizes = {
        dim.path.replace(".", "_"): cursor.size(dim) if dim.is_static else NONE
        for dim in x.dims
    }
    arguments = (name, given, dtype_code(x.dtype))
    if any(keyword.iskeyword(dim) or not dim.isascii() or "__" in dim for dim in sizes):
        code = call(check, *arguments, prefix("**", sizes))
    else:
        code = call(check, *arguments, **sizes)
    variable = Variable([(name,)], fixed=name, dims=x.dims)
    statement = cursor.assign(code, variable)
    statement.is_effect, statement.shown = True, None
    return Value(variable, x.dims, x.dtype)


def _checked_lens(
    dim: Dim, given: Mapping[str, Variable], check: Variable
) -> Expression:
    (name, lens), *others = given.items()
    if others:
        return method(check, "shared_lengths", dim.path, **given)
    return method(check, "lengths", name, lens, dim.path)


def _cleaned(
    name: str, x: TensorType, checked: Value, cursor: Cursor, chunk: Dim | None
) -> Value:
    """The input in the common layout, without what its padding held."""

    def assigned(value: Value, shown: bool) -> Value:
        variable = Variable([(name,)], fixed=name, dims=x.layout)
        cursor.assign(value, variable).shown = variable if shown else None
        return value.then(variable)

    value = cursor.masked(checked.transposed(x.layout))
    if chunk in x.dims:
        value = value.then(call("never_empty", value))
    if value != checked:
        value = assigned(value, shown=True)
    if x.sparse:
        code = call("check_indices", name, value, x.sparse.path, cursor.size(x.sparse))
        value = assigned(value.then(code), shown=False)
    for axis, dim in enumerate(x.layout):
        if not dim.is_static and dim.path not in cursor.frame.sizes:
            cursor.set_size(dim, call("size_of", value, axis))
    return value
