"""Tensors with more axes than a framework's kernels take.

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
from codegen.ir.nodes import Node, internal
from codegen.layers import CLASSES
from codegen.layers.dense import dropout
from codegen.layers.facts import Facts
from codegen.layers.pooling import pool
from codegen.planning.lifting import helper_node
from codegen.planning.program import Program

MERGED = internal("merged", "Its input, with one axis for each of `groups`.")
UNMERGED = internal("unmerged", "Its input, with the axes of `groups` apart again.")

# Each merged dim, with those that it stands for.
Groups = dict[Dim, tuple[Dim, ...]]


def lower_ranks(program: Program, most_axes: int) -> None:
    """Rewrites each node that has too many axes. All others stay as they are."""
    rewriter = _Rewriter(program, most_axes)
    for node in (n for n in program.nodes if _has_too_many_axes(n, most_axes)):
        while node.op is pool and node.options["axes"][1:]:
            rewriter.merge_axes(rewriter.pool_first_axis(node))
        rewriter.merge_axes(node)
    program.nodes = [n for node in program.nodes for n in rewriter.in_place_of(node)]


def _has_too_many_axes(node: Node, most_axes: int) -> bool:
    if all(len(x.dims) <= most_axes for x in (node.type, *node.facts.inputs)):
        return False
    if node.op is dropout:
        # Merging would change a seed's masks. Neighbours that are alike count as one.
        shared = node.options.get("shared_axes", ())
        if not node.options["per_row"]:
            shared = (*shared, node.type.batch)
        runs = itertools.groupby(dim in shared for dim in node.type.layout)
        return len(list(runs)) > most_axes
    if node.traits.axes.folds_others:
        return node.facts.stepwise
    is_plain = node.class_name in CLASSES and not node.is_structure
    return is_plain and not node.traits.axes.takes_any_rank


def _groups(node: Node, most_axes: int) -> Groups:
    """Static dims merge for free. Dynamic ones do only if that is not enough."""
    groups: Groups = {}
    for number, dims in enumerate(_alike(node)):
        if dims[1:]:
            merged = reduce(operator.mul, dims).but(tag=f"merged {number}")
            groups[merged] = tuple(dims)
    static = {dim: parts for dim, parts in groups.items() if dim.is_static}
    types = (node.type, *node.facts.inputs)
    is_enough = all(len(_merged(x.dims, static)) <= most_axes for x in types)
    return static if is_enough else groups


def _alike(node: Node) -> Iterable[list[Dim]]:
    """The sets of dims between which the layer makes no difference."""
    use, inputs, own = node.traits.axes, node.facts.inputs, _own_dims(node)
    listed = node.options.get(use.alike, ())
    sets: dict[object, list[Dim]] = defaultdict(list)
    for dim in dict.fromkeys(dim for x in inputs for dim in x.layout):
        is_plain = dim in node.type.dims or dim in listed or use.sums_all
        if is_plain and dim not in own and (dim.is_static or dim.is_dynamic):
            holders = tuple(dim in x.dims for x in inputs) if use.pairs else ()
            sets[dim.kind, dim in listed, holders].append(dim)
    return sets.values()


def _own_dims(node: Node) -> set[Dim]:
    """Those that the layer looks at one by one."""
    own = node.named_dims(but_for=node.traits.axes.alike)
    if node.traits.has_weights or node.traits.axes.reads_features:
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

    def __init__(self, program: Program, most_axes: int) -> None:
        self.program, self.most_axes = program, most_axes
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
        each = {k: node.options[k] for k in ("axes", "size", "stride", "padding")}
        first.settled = node.facts.with_options(**{k: v[:1] for k, v in each.items()})
        rest = node.facts.with_options(**{k: v[1:] for k, v in each.items()})
        node.inputs, node.settled = [first], rest.with_input(0, first.type)
        return first

    def merge_axes(self, node: Node) -> None:
        groups = _groups(node, self.most_axes)
        if not groups:
            return
        result, inner = _with_groups(node.type, groups), node
        if result != node.type:
            inner = self._twin(node)
            node.op, node.inputs, node.slots = UNMERGED, [inner], {}
            node.settled = Facts((result,)).with_options(groups=groups)
        inner.inferred, option = result, inner.traits.axes.alike
        if option in inner.options:
            merged = {option: _merged(inner.options[option], groups)}
            inner.settled = inner.facts.with_options(**merged)
        for index, view in enumerate(inner.facts.inputs):
            if (narrow := _with_groups(view, groups)) != view:
                inner.settled = inner.facts.with_input(index, narrow)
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
        merged.inputs, merged.settled = [source], merged.facts.with_input(0, view)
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
