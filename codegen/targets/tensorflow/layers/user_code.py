"""The escape hatch: a layer that the user writes in Python."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from codegen.diagnostics import Diagnostic, SpecError
from codegen.dims import BEAM, Dim
from codegen.targets.python.code import call, items, literal
from codegen.targets.python.library import Library
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

_TAKEN = {"tf", "self", "Model", "MODEL_HASH", "annotations", "training", "beam_size"}


@lowers("python")
def python(op: Op) -> Value:
    function = op.options["function"]
    _import(op, function.partition(":")[0])
    rows = op.dims[:2] if BEAM in op.dims else ()
    arguments = []
    for x in op.inputs:
        arguments.append(_one_row_each(op, op.masked(x), rows))
        for dim in x.dims:
            if dim.is_dynamic and op.options["lengths"]:
                arguments.append(_one_row_each(op, op.lens(dim), rows))
    for name, value in op.options["kwargs"] or ():
        arguments.append(f"{name}={op.setting(value, name)}")
    shape = [" * ".join(map(op.size, rows))] if rows else []
    shape += map(op.size, op.dims[len(rows) :])
    text = call(function.replace(":", "."), *arguments)
    text = call(
        "checked_result", literal(function), text, f"tf.{op.dtype}", items(shape)
    )
    if rows:
        text = call("split_axis", text, axis=0, sizes=op.shape(rows))
    return op.masked(Value(text, op.dims, op.dtype))  # the padding may hold NaN


def _import(op: Op, module: str) -> None:
    package, library = module.partition(".")[0], _library()
    if package in (_TAKEN | library.names) - library.modules:
        message = f"the generated code cannot import a package called `{package}`"
        hint = "it uses that name itself; choose another"
        if package == "tf":
            hint = "write `tensorflow:name` for a function of TensorFlow"
        raise SpecError([Diagnostic(op.node.position, message, hint)])
    op.code.imports.add(module)


@cache
def _library() -> Library:
    return Library("codegen.templates.tensorflow.blocks")


def _one_row_each(op: Op, x: Value, rows: Sequence[Dim]) -> str:
    """`x` with the hypotheses of a search as rows of its batch."""
    if not set(rows) & set(x.dims):
        return x.code
    return call("merge_axes", op.broadcast(x, (*rows, *x.without(*rows))), axis=0)
