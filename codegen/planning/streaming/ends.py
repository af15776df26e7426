"""What has no streamed dim, and so comes only at the end of a stream."""

from __future__ import annotations

import copy
from collections.abc import Callable

from codegen.dims import Dim, TensorType
from codegen.ir.nodes import Node
from codegen.layers.facts import Facts
from codegen.planning.streaming.paces import (
    COLLECT,
    FOLD,
    STORED,
    Pace,
    check_storable,
    new_node,
    read_by,
    rename,
    with_dim,
)

# For these classes, how the results of two chunks combine.
FOLDS = {
    **dict.fromkeys(("reduce_sum", "length", "size"), "sum"),
    **{f"reduce_{how}": how for how in "max min any all mean logsumexp".split()},
    "last": "last",
}


def fold(node: Node, is_streamed: Callable[[Dim], bool], pace: Pace) -> Node:
    """Has the node read its value from the state. Gives the node that puts it there."""
    check_storable(node.type)
    partial = copy.copy(node)
    partial.is_result, partial.needs = False, [pace.maker]
    rename(partial, is_streamed, pace.dim, pace.dim)
    how = FOLDS[node.class_name]
    keeper = new_node(node, FOLD, node.type, "", how=how, of=pace.dim)
    node.op, node.inputs, node.needs = STORED, [], []
    node.settled = Facts(()).with_options(keeper=keeper)
    return read_by(keeper, partial, node.type)


def collect(
    source: Node,
    x: TensorType,
    is_streamed: Callable[[Dim], bool],
    pace: Pace,
    whole: Dim,
) -> tuple[Node, Node]:
    """The node that keeps all frames of `source`, and the one that gives them in the end."""
    chunk = with_dim(x, is_streamed, pace.dim)
    check_storable(chunk, pace.dim)
    keeper = read_by(new_node(source, COLLECT, chunk, "all"), source, chunk)
    result = with_dim(x, is_streamed, whole)
    return keeper, new_node(source, STORED, result, "all", keeper=keeper, whole=whole)
