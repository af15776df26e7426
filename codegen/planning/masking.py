"""Keeps what a loss's `mask` hides out of the expression that leads to the loss.

Masking the result alone leaves a gradient of zero times NaN. So the mask also goes on
each tensor that enters the expression.
"""

from __future__ import annotations

from collections import Counter

from codegen.dims import TensorType
from codegen.graph.nodes import COPY, Node, internal
from codegen.layers import CLASSES
from codegen.planning.lifting import helper_node, own_rule
from codegen.planning.program import Program

COUNTED = internal("counted", "Its first input where the second is true, else zero.")
_ELEMENTWISE = {"where"} | {
    name for name, op in CLASSES.items() if op.family == "elementwise"
}
_ALONG_AXES = (
    *("softmax", "log_softmax", "reduce_logsumexp"),
    *("reduce_sum", "reduce_mean", "reduce_max", "reduce_min"),
)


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
            has_gradient = (
                source.type.dtype == "float32" and source.type.constant is None
            )
            if has_gradient and source not in parts:
                _mask_input(node, index, mask, mask_type)


def _keeps_places_apart(node: Node, mask: TensorType) -> bool:
    """Whether what the node gives at a masked place is all that such a place affects."""
    if node.region is not None or node.scope.kind not in ("root", "losses"):
        return False
    if node.type.dtype != "float32" or not set(mask.dims) <= set(node.type.dims):
        return False
    if node.class_name in _ALONG_AXES:
        return node.options["axis"] not in mask.dims
    return node.class_name in _ELEMENTWISE


def _mask_input(node: Node, index: int, mask: Node, mask_type: TensorType) -> None:
    rule = own_rule(node)
    view = rule.inputs[index]
    result = view.with_dims(dict.fromkeys((*view.dims, *mask_type.dims)))
    counted = helper_node(node, COUNTED, None, result)
    counted.inputs, counted.is_result = [node.inputs[index], mask], False
    counted.call = "counted"
    counted.facts.inputs[:] = [view, mask_type]
    node.inputs[index], rule.inputs[index] = counted, result
