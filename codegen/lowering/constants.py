"""Numbers that are known in advance. They stay Python numbers, written as in the spec."""

from __future__ import annotations

from codegen.ir.nodes import COPY, NUMBER
from codegen.layers.sources import size
from codegen.lowering.arithmetic import SYMBOLS, applied
from codegen.lowering.op import Op
from codegen.lowering.references import Setting
from codegen.lowering.values import Value
from codegen.pycode.build import call, tree
from codegen.pycode.tree import Expression
from codegen.spec.syntax import Constant

_ARITHMETIC = ("+", "-", "*", "/", "//", "%")
_MATH_FUNCTIONS = {"sqrt": "math.sqrt", "log": "math.log", "exp": "math.exp"}
_LONGEST_FORMULA = 80  # characters; a longer formula is written as its value


def constant_value(op: Op) -> Value:
    node, number = op.node, op.node.type.constant
    assert number is not None
    if node.op is COPY:
        return op.value(node.inputs[0])
    code = _as_written(op)
    may_be_negative_zero = repr(number) == "0.0" and node.op is not NUMBER
    if (
        code is None
        or len(code.text(lambda _: "name")) > _LONGEST_FORMULA
        or may_be_negative_zero
    ):
        code = Setting(number, node.layer[-1])
    return Value(code, (), op.dtype, number)


def _as_written(op: Op) -> Expression | None:
    node, name = op.node, op.node.class_name
    operands = [op.value(source) for source in node.inputs]
    if node.op is NUMBER:
        is_literal = isinstance(node.entries["value"].value, Constant)
        return tree(node.type.constant) if is_literal else op.option("value")
    if node.op is size:
        return op.option("dim")
    if name in _MATH_FUNCTIONS:
        return call(_MATH_FUNCTIONS[name], *operands)
    if SYMBOLS.get(name) in _ARITHMETIC and len(operands) == 2:
        return applied(name, *operands)
    return None
