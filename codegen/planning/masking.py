"""Keeps what a loss's `mask` hides out of the expression that leads to the loss.

Masking the result alone leaves a gradient of zero times NaN. So the mask also goes on
each tensor that enters the expression.
"""

from __future__ import annotations

from collections import Counter

from codegen.dims import TensorType
from codegen.ir.nodes import COPY, Node, internal
from codegen.layers.facts import Facts
from codegen.layers.traits import HERE
from codegen.planning.lifting import helper_node
from codegen.planning.program import Program

COUNTED = internal("counted", "Its first input where the second is true, else zero.")


def mask_operands(program: Program) -> None:
    """Masks the operands for each result of a program of losses."""
    readers = Counter(x for node in program.nodes for x in set(node.inputs))
    for loss in program.results.values():
        if "mask" in loss.slots:
            _mask_expression(loss, readers)
            program.reorder()


def _mask_expression(loss: Node, readers: Counter[Node]) -> None:
    slot = loss.slots["mask"]
    mask, mask_type = loss.inputs[slot], loss.facts.inputs[slot]

    def is_part(node: Node) -> bool:
        while readers[node] == 1 and _keeps_places_apart(node, mask_type):
            if node.op is not COPY:
                return True
            node = node.inputs[0]
        return False

    # The loss itself masks what it reads.
    waiting = [node for node in dict.fromkeys(loss.inputs) if is_part(node)]
    while waiting:
        node = waiting.pop()
        parts = [source for source in dict.fromkeys(node.inputs) if is_part(source)]
        waiting += parts
        for index, source in enumerate(node.inputs):
            has_gradient = source.type.is_float and source.type.constant is None
            if has_gradient and source not in parts:
                _mask_input(node, index, mask, mask_type)


def _keeps_places_apart(node: Node, mask: TensorType) -> bool:
    """Whether what the node gives at a masked place is all that such a place affects."""
    if node.region is not None or node.scope.kind not in ("root", "losses"):
        return False
    if not node.type.is_float or not set(mask.dims) <= set(node.type.dims):
        return False
    return _is_formula(node, mask) and all(node.reach(d) == HERE for d in mask.dims)


def _is_formula(node: Node, mask: TensorType) -> bool:
    """Whether it is worth masking its inputs, and whether they may gain the mask's dims."""
    traits = node.traits
    if traits.elementwise or traits.reduces:
        return True
    if traits.has_weights or traits.is_opaque or node.is_random or node.is_structure:
        return False
    floats = [x for x in node.facts.inputs if x.is_float and x.constant is None]
    have_dims = all(set(mask.dims) <= set(x.dims) for x in floats)
    return bool(floats) and (have_dims or "from" in traits.broadcasts)


def _mask_input(node: Node, index: int, mask: Node, mask_type: TensorType) -> None:
    view = node.facts.inputs[index]
    result = view.with_dims(dict.fromkeys((*view.dims, *mask_type.dims)))
    counted = helper_node(node, COUNTED, None, result)
    counted.inputs, counted.is_result = [node.inputs[index], mask], False
    counted.call = "counted"
    counted.settled = Facts((view, mask_type))
    node.inputs[index], node.settled = counted, node.facts.with_input(index, result)
