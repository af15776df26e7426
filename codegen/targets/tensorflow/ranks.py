"""Tensors with more axes than TensorFlow's kernels take.

A layer treats most of such a tensor's axes alike, so it gets those as one, and its
result is cut up again. No lowerer has to know: the merged dim is a dim like any other.
Where it is dynamic, each row's real frames come first, as in any sequence.
"""

from __future__ import annotations

import copy
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce

from codegen.dims import Dim, TensorType
from codegen.graph.nodes import Node, internal
from codegen.layers import CLASSES
from codegen.layers.rule import Rule
from codegen.planning.lifting import helper_node, own_rule
from codegen.planning.program import Program
from codegen.targets.tensorflow.values import KERNEL_AXES

MERGED = internal("merged", "Its input, with one axis for each of `groups`.")
UNMERGED = internal("unmerged", "Its input, with the axes of `groups` apart again.")

# Each merged dim, with those that it stands for.
Groups = dict[Dim, tuple[Dim, ...]]

# These only reshape or transpose, or they are the user's.
_TAKE_ANY_RANK = (
    *("copy", "copy_dim", "length", "merge_dims", "python"),
    *("squeeze", "stop_gradient", "transpose"),
)
# Outside a step, these fold the other axes into the batch themselves.
_PER_SEQUENCE = ("conv", "gru", "lstm", "rnn", "self_attention", "transposed_conv")
# Besides those with weights, these look at the feature dim though no option names it.
_READ_FEATURES = ("cross_entropy", "positional_encoding")
# To these it matters which input has a dim. The inputs of all others broadcast.
_PAIR_DIMS = ("cross_attention", "dot", "gather")
_SUM_ALL = ("cross_entropy", "loss", "mse")
# Options that list axes which the layer treats alike.
_AXIS_SETS = {
    "dot": "reduce",
    "dropout": "shared_axes",
    "group_norm": "axes",
    **{name: "axis" for name in CLASSES if name.startswith("reduce_")},
}


def lower_ranks(program: Program) -> None:
    """Rewrites each node that has too many axes. All others stay as they are."""
    rewriter = _Rewriter(program)
    for node in filter(_has_too_many_axes, program.nodes):
        while node.class_name == "pool" and node.options["axes"][1:]:
            rewriter.merge_axes(rewriter.pool_first_axis(node))
        rewriter.merge_axes(node)
    program.nodes = [n for node in program.nodes for n in rewriter.in_place_of(node)]


def _has_too_many_axes(node: Node) -> bool:
    name = node.class_name
    if all(len(x.dims) <= KERNEL_AXES for x in (node.type, *node.facts.inputs)):
        return False
    if name == "dropout":
        # Merging would change a seed's masks. Neighbours that are alike count as one.
        shared = node.options.get("shared_axes", ())
        runs = itertools.groupby(dim in shared for dim in node.type.layout)
        return len(list(runs)) > KERNEL_AXES
    if name in _PER_SEQUENCE:
        return node.facts.stepwise
    return name in CLASSES and name not in _TAKE_ANY_RANK and not node.is_structure


def _groups(node: Node) -> Groups:
    """Static dims merge for free. Dynamic ones do only if that is not enough."""
    groups: Groups = {}
    for number, dims in enumerate(_alike(node)):
        if dims[1:]:
            merged = reduce(operator.mul, dims).but(tag=f"merged {number}")
            groups[merged] = tuple(dims)
    static = {dim: parts for dim, parts in groups.items() if dim.is_static}
    types = (node.type, *node.facts.inputs)
    is_enough = all(len(_merged(x.dims, static)) <= KERNEL_AXES for x in types)
    return static if is_enough else groups


def _alike(node: Node) -> Iterable[list[Dim]]:
    """The sets of dims between which the layer makes no difference."""
    name, inputs, own = node.class_name, node.facts.inputs, _own_dims(node)
    listed = node.options.get(_AXIS_SETS.get(name, ""), ())
    sets: dict[object, list[Dim]] = defaultdict(list)
    for dim in dict.fromkeys(dim for x in inputs for dim in x.layout):
        is_plain = dim in node.type.dims or dim in listed or name in _SUM_ALL
        if is_plain and dim not in own and (dim.is_static or dim.is_dynamic):
            holders = tuple(dim in x.dims for x in inputs) if name in _PAIR_DIMS else ()
            sets[dim.kind, dim in listed, holders].append(dim)
    return sets.values()


def _own_dims(node: Node) -> set[Dim]:
    """Those that the layer looks at one by one."""
    assert node.op is not None
    own: set[Dim] = set()
    for option, value in node.options.items():
        if option != _AXIS_SETS.get(node.class_name):
            values = value if isinstance(value, tuple) else (value,)
            own.update(dim for dim in values if isinstance(dim, Dim))
    if node.op.has_weights or node.class_name in _READ_FEATURES:
        own.update(dim for x in node.facts.inputs for dim in x.static_dims[-1:])
    return own


def _merged(dims: Sequence[Dim], groups: Groups) -> tuple[Dim, ...]:
    """A merged dim stands where the first of its parts stood."""
    whole = {part: dim for dim, parts in groups.items() for part in parts}
    return tuple(dict.fromkeys(whole.get(dim, dim) for dim in dims))


def _with_groups(x: TensorType, groups: Groups) -> TensorType:
    return x._replace(dims=_merged(x.dims, groups))


class _Rewriter:
    """Changes nodes in place, so that their readers need no change."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.before: dict[Node, list[Node]] = defaultdict(list)
        self.after: dict[Node, list[Node]] = defaultdict(list)

    def in_place_of(self, node: Node) -> list[Node]:
        earlier = [n for new in self.before[node] for n in self.in_place_of(new)]
        return [*earlier, node, *self.after[node]]

    def pool_first_axis(self, node: Node) -> Node:
        """Leaves the other axes to `node`, and gives a new node for the first."""
        first = self._twin(node)
        (x,), axis = node.facts.inputs, node.options["axes"][0]
        first.inferred = x.replace(axis, node.type.dims[x.dims.index(axis)])
        head, rest = own_rule(first).options, own_rule(node).options
        for option in ("axes", "size", "stride", "padding"):
            head[option], rest[option] = head[option][:1], rest[option][1:]
        node.inputs, node.facts.inputs = [first], [first.type]
        return first

    def merge_axes(self, node: Node) -> None:
        groups = _groups(node)
        if not groups:
            return
        result, inner = _with_groups(node.type, groups), node
        if result != node.type:
            inner = self._twin(node)
            node.op, node.inputs, node.slots = UNMERGED, [inner], {}
            options = {"groups": groups}
            node.rule = Rule([result], {}, options, node.name, -1, node.position)
        inner.inferred, rule = result, own_rule(inner)
        option = _AXIS_SETS.get(inner.class_name)
        if option in rule.options:
            rule.options[option] = _merged(rule.options[option], groups)
        for index, view in enumerate(rule.inputs):
            rule.inputs[index] = _with_groups(view, groups)
            if rule.inputs[index] != view:
                inner.inputs[index] = self._merged_input(inner, index, view, groups)

    def _merged_input(
        self, node: Node, index: int, view: TensorType, groups: Groups
    ) -> Node:
        source, home, neighbours = node.inputs[index], node, self.before
        if node.reads_index or index == node.slots.get("memory"):
            # These are read before a loop, so they are merged where they are made.
            source = home = source.original()
            neighbours = self.after
        result = node.facts.inputs[index]
        merged = helper_node(home, MERGED, home.region, result, groups=groups)
        merged.inputs, merged.facts.inputs = [source], [view]
        merged.call, merged.is_result = "", False
        self._add(merged, home, neighbours)
        return merged

    def _twin(self, node: Node) -> Node:
        """A copy of the node that runs just before it, as a part of its layer."""
        twin = copy.copy(node)
        twin.inputs, twin.is_result = list(node.inputs), False
        self._add(twin, node, self.before)
        return twin

    def _add(self, new: Node, home: Node, neighbours: dict[Node, list[Node]]) -> None:
        neighbours[home].append(new)
        self.program.phases[new] = self.program.phases.get(home, ())
        self.program.left[new] = self.program.left.get(home, [])
