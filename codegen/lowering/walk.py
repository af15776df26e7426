"""Turns a program's nodes into statements, one after the other."""

from __future__ import annotations

import textwrap

from codegen.diagnostics import Mistake, SpecError
from codegen.ir.nodes import COPY, INPUT, Node, Scope
from codegen.lowering.constants import constant_value
from codegen.lowering.context import MethodContext
from codegen.lowering.op import Lowerer, Op
from codegen.lowering.references import Variable
from codegen.lowering.statements import Comment, Origin
from codegen.lowering.table import Table, placed
from codegen.lowering.values import Value
from codegen.pycode.tree import Atom

_COMMENT_WIDTH = 74
_PLACES_PER_INPUT = 100  # among a module's parameters: a tensor, then its lengths


def lower_nodes(context: MethodContext, lowerers: Table[Lowerer]) -> None:
    for node in context.program.nodes:
        if node.op is INPUT:
            continue
        for loop, note in context.program.notes.get(node, ()):
            _comment(context, node, loop, note)
        op = Op(context, context.frame_of(node.region), node)
        try:
            value = _value(op, lowerers)
        except Mistake as mistake:
            raise SpecError([placed(mistake, node)]) from None
        if value is not None:
            _bind(op, value)


def _comment(context: MethodContext, node: Node, loop: Scope, text: str) -> None:
    """Writes a comment on a loop where `node` is about to stand."""
    around = list(loop.outwards())[1:]
    phase = tuple(p for p in context.program.phases.get(node, ()) if p[0] in around)
    origin, frame = Origin(loop, loop.path, phase), context.frame_of(node.region)
    for paragraph in text.splitlines():
        indent = "    " * paragraph.startswith(" ")
        for line in textwrap.wrap(paragraph, _COMMENT_WIDTH, subsequent_indent=indent):
            frame.statements.append(Comment(origin, Atom(line)))


def _value(op: Op, lowerers: Table[Lowerer]) -> Value | None:
    if op.node.type.constant is not None:
        return constant_value(op)
    if op.node.op is COPY:
        return op.operands[0]
    result = lowerers.lowerer_of(op.node)(op)
    if result is None:
        return None
    value = result if isinstance(result, Value) else Value(result, op.dims)
    return op.broadcast(value._replace(dtype=op.dtype), op.dims)


def _bind(op: Op, value: Value) -> None:
    node, effects = op.node, op.context.program.effects
    op.frame.values[node] = _named(op, value)
    if node in effects:
        op.frame.statements[-1].changes = frozenset([effects[node]])
    if node in op.context.program.unread:
        if isinstance(variable := op.frame.values[node].code, Variable):
            variable.is_kept = True
    for dim in op.dims:
        if dim.is_dynamic:
            op.lens(dim)  # here, they belong to the layer that made the dim
    _name_parameters(op)


def _named(op: Op, value: Value) -> Value:
    node, variable = op.node, value.code
    if value.constant is not None:
        return value
    if not isinstance(variable, Variable):
        part = () if node.is_result else (node.call or node.class_name,)
        is_tensor = not (node.is_result and node.scope.kind == "losses")
        return op.define((*node.layer, *part), value, not node.is_result, is_tensor)
    is_argument = node.layer[-1] in node.scope.arguments
    if node.is_result and not is_argument and not variable.fixed:
        variable.paths.append(node.layer)
    return value


def _name_parameters(op: Op) -> None:
    """Inside a module, a tensor and its lengths go by the name of its input."""
    node, scope, name = op.node, op.scope, op.node.layer[-1]
    if name not in scope.arguments or not node.is_result or scope.parent is None:
        return
    dynamic = [dim for dim in op.dims if dim.is_dynamic]
    named = [(op.frame.values[node], name)]
    for number, dim in enumerate(dynamic):
        suffix = f"_lens_{number}" if dynamic[1:] else "_lens"
        named.append((op.lens(dim), name + suffix))
    first = _PLACES_PER_INPUT * list(scope.arguments).index(name)
    for place, (value, parameter) in enumerate(named, first):
        if isinstance(variable := value.code, Variable):
            known = variable.arguments.get(scope)
            if known is None or known[0] > first:
                variable.arguments[scope] = (place, parameter)
