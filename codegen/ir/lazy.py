"""Values of options that wait until inference has found some dims."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from codegen.ir.nodes import Node
from codegen.ordering import post_order


@dataclass(frozen=True, eq=False)
class Lazy:
    """A value that waits for the dims of `nodes`, as `dim_of(x)` does."""

    function: Callable[..., Any]
    operands: tuple[Any, ...]
    nodes: tuple[Node, ...]


def later(function: Callable[..., Any], *operands: Any) -> Any:
    """The function's result now, or a `Lazy` if an operand has to wait."""
    nodes = [n for o in operands if isinstance(o, Lazy) for n in o.nodes]
    nodes += [operand for operand in operands if isinstance(operand, Node)]
    if not nodes:
        return function(*operands)
    return Lazy(function, operands, tuple(dict.fromkeys(nodes)))


def force(value: Any) -> Any:
    """The value itself, once inference has reached the nodes that it waits for."""
    results: dict[Lazy, Any] = {}

    def known(operand: Any) -> Any:
        if isinstance(operand, Lazy):
            return results[operand]
        return operand.type if isinstance(operand, Node) else operand

    def waited_for(lazy: Lazy) -> list[Lazy]:
        return [operand for operand in lazy.operands if isinstance(operand, Lazy)]

    for lazy in post_order([value] if isinstance(value, Lazy) else [], waited_for):
        results[lazy] = lazy.function(*map(known, lazy.operands))
    return known(value)
