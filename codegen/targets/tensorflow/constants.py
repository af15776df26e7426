"""Numbers that are known in advance. They stay Python numbers, written as in the spec."""

from __future__ import annotations

from codegen.graph.nodes import COPY, NUMBER
from codegen.layers.elementwise import OPERATORS
from codegen.spec.syntax import Constant
from codegen.targets.python.code import ATOM, call, literal
from codegen.targets.tensorflow.frames import PRECEDENCE
from codegen.targets.tensorflow.op import Op
from codegen.targets.tensorflow.values import Value

_SYMBOLS = {
    op.name: symbol for (symbol, _), op in OPERATORS.items() if symbol in PRECEDENCE
}
_LONGEST = 80


def constant_value(op: Op) -> Value:
    node, number = op.node, op.node.type.constant
    assert number is not None
    operands = [op.value(source) for source in node.inputs]
    text, precedence = "", ATOM
    if node.op is COPY:
        return operands[0]
    if node.op is NUMBER:
        is_literal = isinstance(node.entries["value"].value, Constant)
        text = literal(number) if is_literal else op.option("value")
    elif node.class_name == "size":
        text = op.option("dim")
    elif node.class_name in ("sqrt", "log", "exp"):
        text = call(f"math.{node.class_name}", *operands)
    elif node.class_name in _SYMBOLS and len(operands) == 2:
        symbol = _SYMBOLS[node.class_name]
        precedence = PRECEDENCE[symbol]
        text = f"{operands[0].operand(precedence)} {symbol} {operands[1].operand(precedence + 1)}"
    may_be_negative_zero = repr(number) == "0.0" and node.op is not NUMBER
    if not text or len(text) > _LONGEST or may_be_negative_zero:
        text, precedence = op.setting(number, node.layer[-1]), ATOM
    return Value(text, (), op.dtype, precedence, number)
