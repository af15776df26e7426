"""Finds the tensors in an option that is a formula, as in `mask: key // chunk <= 3`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from codegen.ir.nodes import Scope
from codegen.layers import CLASSES
from codegen.layers.kinds import Slot
from codegen.resolve.environment import environment_of
from codegen.resolve.lookup import find_first
from codegen.spec.syntax import Call, Entry, Expr, Name, Operation, parts_of

MAX_FORMULA_DEPTH = 50


@dataclass(frozen=True, eq=False)
class TensorPart(Expr):
    """Stands in a formula for a part that is a node of the graph."""

    slot: Slot


def cut_out_tensors(
    entry: Entry, variables: tuple[str, ...], scope: Scope
) -> tuple[Entry, dict[Slot, Expr]]:
    """The formula without its largest parts that read tensors but no variable, and those."""
    tensors: dict[Slot, Expr] = {}

    def is_variable(part: Expr) -> bool:
        return isinstance(part, Name) and str(part) in variables

    def is_tensor(part: Expr) -> bool:
        if isinstance(part, Call):
            op = CLASSES.get(part.function)
            is_source = op and op.arity == 0 and not part.arguments
            return bool(is_source) or part.function == "range"
        return (
            isinstance(part, Name)
            and not is_variable(part)
            and not environment_of(scope).defines(str(part))
            and find_first(part, scope) is not None
        )

    def cut(expr: Expr, depth: int) -> Expr:
        parts = list(parts_of(expr))
        if depth > MAX_FORMULA_DEPTH or not any(map(is_tensor, parts)):
            return expr
        if not any(map(is_variable, parts)):
            slot = Slot(f"{entry.name}.{len(tensors)}")
            tensors[slot] = expr
            return TensorPart(expr.position, slot)
        if isinstance(expr, Operation):
            operands = tuple(cut(x, depth + 1) for x in expr.operands)
            return replace(expr, operands=operands)
        if isinstance(expr, Call):
            arguments = tuple(cut(x, depth + 1) for x in expr.arguments)
            return replace(expr, arguments=arguments)
        return expr

    formula = cut(entry.value, depth=0)
    return replace(entry, value=formula) if tensors else entry, tensors
