"""Applies one node's shape rule, and has the rules of the graph's own operations."""

from __future__ import annotations

from collections.abc import Callable

from codegen.diagnostics import Mistake
from codegen.dims import BATCH, UNKNOWN, Dim, TensorType, as_dim
from codegen.dims.formula import leaves, of_atom
from codegen.dims.tensor_type import constant_type
from codegen.infer import exits, states
from codegen.ir.lazy import Lazy, force
from codegen.ir.nodes import DONE, INPUT, MERGE, NUMBER, PREV, STACK, Graph, Node
from codegen.layers import LayerClass
from codegen.layers.kinds import describe
from codegen.layers.rule import Rule
from codegen.resolve.arithmetic import fold


def apply_rule(node: Node, graph: Graph) -> TensorType:
    op, loop = node.op, node.loop
    assert op is not None
    options = dict(node.given)
    if node.needs:
        options.update({k: force(v) for k, v in options.items() if isinstance(v, Lazy)})
    if node.leaves and node is node.leaves.control:
        options["end"] = node.leaves.end is not None
    steps = loop.control.options["axis"] if loop else None
    if loop and not isinstance(steps, Dim):
        raise Mistake("the loop's axis is not known yet")
    inputs = [source.type for source in node.inputs]
    holder = loop.scope.name if loop and node.region is loop else None
    rule = Rule(
        inputs,
        node.slots,
        options,
        node.name,
        node.serial,
        node.position,
        steps,
        holder,
    )
    try:
        result = _OWN_RULES[op](node, rule) if op in _OWN_RULES else op.rule(rule)
    finally:
        node.settled = rule.facts()  # after a mistake, those so far spare further ones
    if op.fold and all(x.constant is not None for x in inputs):
        return constant_type(
            fold(op, *(source.type.constant for source in node.inputs))
        )
    if len(result.dims) > 1 and len(set(result.dims)) < len(result.dims):
        twice = next(dim for dim in result.dims if result.dims.count(dim) > 1)
        if twice is not UNKNOWN:
            raise Mistake(
                f"the result {result} would have the dim `{twice}` twice",
                hint="declare another dim of that size, or use `copy_dim`",
            )
    exits.check_one_batch(node, result)
    if len(result.dims) > states.MAX_RANK:
        raise Mistake(f"the result is past the limit of {states.MAX_RANK} dims")
    for value in options.values():
        for dim in value if isinstance(value, tuple) else (value,):
            if isinstance(dim, Dim) and dim.is_dynamic and op is not INPUT:
                _check_has_lengths(dim, graph)
    return result


def _check_has_lengths(dim: Dim, graph: Graph) -> None:
    shapes = [
        node.inferred.dims if node.inferred else node.given.get("shape")
        for node in graph.inputs.values()
    ]
    known = [shape for shape in shapes if isinstance(shape, tuple)]
    if len(known) < len(shapes):  # one has a mistake, or waits for `dim_of`
        return
    given = {as_dim(other).formula for shape in known for other in shape}
    for atom in leaves(dim.formula):
        if atom[0] == "length" and "." not in atom[1] and of_atom(atom) not in given:
            raise Mistake(f"`{atom[1]}` has no lengths, since no input has this dim")


def _input(node: Node, rule: Rule) -> TensorType:
    shape = rule.options["shape"]
    dims = [
        dim if as_dim(dim).path else rule.make(_role(place, shape), dim, chosen=True)
        for place, dim in enumerate(shape)
    ]
    for dim in dims:
        if dim.is_dynamic and dim.recipe is not None:
            raise Mistake(
                f"an input cannot have `{dim}`, whose lengths follow from another dim's",
                hint="declare a dim as `dynamic` for it; `resize` fits one to the other",
            )
        if dim.is_dynamic and BATCH not in dims:
            raise Mistake(
                f"`{dim}` has one length per batch entry, so `batch` is needed too"
            )
    sparse = rule.new_dim("sparse", "labels") if rule.options["sparse"] else None
    rule.options["shape"] = tuple(dims)
    return TensorType(tuple(dims), rule.options["dtype"], sparse)


def _role(place: int, shape: tuple[object, ...]) -> str:
    return "feature" if place == len(shape) - 1 else f"axis{place}"


def _number(node: Node, rule: Rule) -> TensorType:
    value = rule.options["value"]
    if not isinstance(value, int | float):
        raise Mistake(f"expected a layer or a number, not {describe(value)}")
    result = constant_type(value)
    rule.options["value"] = result.constant
    return result


_OWN_RULES: dict[LayerClass, Callable[[Node, Rule], TensorType]] = {
    INPUT: _input,
    NUMBER: _number,
    PREV: states.start,
    STACK: exits.stack,
    MERGE: exits.merge,
    DONE: lambda node, rule: TensorType(()),
}
