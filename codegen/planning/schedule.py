"""Decides which nodes of a loop can run for all steps at once, before it or after it."""

from __future__ import annotations

from collections import defaultdict

from codegen.dims import Dim, TensorType
from codegen.dims.formula import leaves
from codegen.ir.nodes import COPY, Node, Region
from codegen.ordering import on_cycles, post_order, reversed_edges
from codegen.planning.sameness import delicate_loops

_MAX_RANK = 5  # back ends broadcast only so many axes


def schedule(loop: Region, inside: list[Node], exits: set[Node]) -> dict[Node, str]:
    """The phase of each node that can leave the loop. `exits` are read from outside."""
    before = _edges(loop, inside)
    after = reversed_edges(inside, before.__getitem__)
    fixed = on_cycles(inside, before.__getitem__)
    fixed.update(node for node in inside if not _can_vectorize(node, loop))
    if loop.end is not None:
        # The lengths are known only when the loop has run, so nothing can come first.
        for node in inside:
            sources = filter(None, (*node.inputs, node.back))
            if node is loop.end or not any(map(loop.holds, sources)):
                fixed.add(node)
    is_delicate = loop in delicate_loops(inside)
    while True:
        later = set(post_order(fixed, after.__getitem__))
        staying = later & set(post_order(fixed, before.__getitem__))
        for node in reversed(inside):
            is_private = node not in exits and staying.issuperset(after[node])
            if is_private and after[node] and _is_light(node, loop, is_delicate):
                staying.add(node)
        # What is the same for all rows would come back to the step with a batch dim.
        read = {earlier for node in staying for earlier in before[node]} - staying
        shared = {node for node in read if node.type.batch is None}
        if not shared:
            leaving = (node for node in inside if node not in staying)
            return {node: "after" if node in later else "before" for node in leaving}
        fixed.update(post_order(shared, lambda n: _without_batch(before[n])))


def _without_batch(nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node.type.batch is None]


def _edges(loop: Region, inside: list[Node]) -> dict[Node, list[Node]]:
    """What each node needs from this step or the last. Inner regions count as a whole."""
    held: dict[Node, list[Node]] = defaultdict(list)
    for node in inside:
        if node.region is not None and node.region is not loop:
            held[node.region.control].append(node)
    known, edges = set(inside), {}
    for node in inside:
        earlier = [*node.inputs, *node.needs, node.back]
        if node.leaves is not None:
            control = node.leaves.control
            earlier += [control, node.leaves.end, *held[control]]
        edges[node] = [other for other in earlier if other and other in known]
    return edges


def _is_light(node: Node, loop: Region, is_delicate: bool) -> bool:
    """Whether it costs less in the loop than reading its result step by step."""
    if node.reads_index:
        return node.options.get("axis") in (None, loop.dim)
    # Whether it is a layer or a part of one must not decide any random number.
    is_part = not node.is_result and not is_delicate
    return node.op is COPY or bool(node.op and node.op.fold and is_part)


def _can_vectorize(node: Node, loop: Region) -> bool:
    assert node.op is not None
    if node.region is not loop or node.is_structure or node.op.mixes_rows:
        return False
    if node.has_state and loop.control.options["direction"] == -1:
        return False
    if node.is_random and node.type.batch is None:
        return False  # all rows share its draw
    shared = [i for name, i in node.slots.items() if node.op.may_lack_dim(name)]
    whole = node.inputs if node.reads_index else [node.inputs[i] for i in shared]
    if any(map(loop.holds, whole)):
        return False
    if any(_is_found_in(dim, loop) for dim in node.named_dims() if dim != loop.dim):
        return False
    return all(_can_stack(other.type, loop) for other in (node, *node.inputs))


def _can_stack(x: TensorType, loop: Region) -> bool:
    return (
        len(x.dims) < _MAX_RANK
        and x.batch in (None, loop.batch)
        and not any(_is_found_in(dim, loop) for dim in x.dims)
    )


def _is_found_in(dim: Dim, loop: Region) -> bool:
    """Whether a layer of the loop gives its lengths."""
    inner = loop.scope.name + "."
    paths = (dim.path, *(atom[1] for atom in leaves(dim.formula)))
    return dim.is_computed and any(path.startswith(inner) for path in paths)
