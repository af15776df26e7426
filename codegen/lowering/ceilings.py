"""Upper bounds that follow from padded sizes alone.

XLA compiles anew for each value that a shape depends on. With such a bound as the size
of a buffer, new lengths within one padded shape reuse the compiled program.
"""

from __future__ import annotations

from codegen.ir.nodes import Node
from codegen.lowering.arithmetic import SYMBOLS, applied
from codegen.lowering.cursor import Cursor
from codegen.lowering.values import Value
from codegen.pycode.build import call

_RISING = ("add", "cast", "minimum", "maximum", "floor", "ceil", "round", "sqrt")
_MOST_LEVELS = 8


def ceiling(cursor: Cursor, node: Node, depth: int = _MOST_LEVELS) -> Value | None:
    """The node's value for rows without padding, if no row can have a greater one."""
    node = node.original()
    name, dtype = node.class_name, node.type.dtype
    if node.type.constant is not None:
        return cursor.value(node)
    if name in ("length", "size"):
        dim = node.options["axis" if name == "length" else "dim"]
        size = cursor.size(dim)
        return Value(call("constant", size) if dim.is_static else size, (), "int32")
    if not depth or dtype == "bool" or not _rises(node):
        return None
    found = [ceiling(cursor, source, depth - 1) for source in node.inputs]
    if not any(found) or (None in found and name != "minimum"):
        return None
    first, *others = (x.cast(dtype) for x in found if x)
    if name == "cast" or None in found:
        return first
    first = first if name in SYMBOLS else first.as_tensor()
    return Value(applied(name, first, *others), (), dtype)


def _rises(node: Node) -> bool:
    """Whether the result never falls when an input that is no constant rises."""
    name, numbers = node.class_name, [x.type.constant for x in node.inputs]
    if name == "subtract":
        return numbers[1] is not None
    if name in ("multiply", "divide", "floor_divide"):
        factors = numbers if name == "multiply" else numbers[1:]
        return any(number is not None and number > 0 for number in factors)
    return name in _RISING
