"""The types of a loop's states: how they grow, and when they are refused."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, UNKNOWN_TYPE, TensorType, as_dim
from codegen.dims.tensor_type import DTYPES, FLOAT, is_float, pair, promote
from codegen.ir.nodes import PREV, Node
from codegen.layers.facts import Facts
from codegen.layers.joining import concat
from codegen.layers.rule import Rule, with_batch
from codegen.ordering import post_order

MAX_RANK = 16


def start(node: Node, rule: Rule) -> TensorType:
    """The type of a `prev:` before anything is known of its layer."""
    shape = rule.options.get("shape")
    if shape is None:
        return UNKNOWN_TYPE
    dims = [
        rule.make(f"axis{place}", dim) if not as_dim(dim).path else dim
        for place, dim in enumerate(shape)
    ]
    return as_state(node, TensorType(tuple(dims), "?"))


def as_state(node: Node, value: TensorType) -> TensorType:
    """A state always has the batch dim, since each row ends at its own step."""
    return with_batch(
        value._replace(constant=None), node.loop.dim if node.loop else None
    )


def seeded(node: Node) -> TensorType:
    """The state, with what only its `initial` can tell."""
    state, initial = node.type, as_state(node, node.inputs[0].type)
    known = [dim for dim in state.dims if dim is not UNKNOWN]
    is_stated = "initial" in node.entries
    covers = is_stated and len(pair(known, initial.dims)) == len(known)
    if covers and node.inputs[0].type.dims:
        state = state.with_dims(initial.dims)
    is_number = state.sparse is None and state.dtype != "bool"
    if is_stated and is_number and initial.is_float:
        return state.with_dtype(FLOAT)
    if state.dtype == "?":
        return state.with_dtype(initial.dtype if is_stated else FLOAT, initial.sparse)
    return state


def is_counter(node: Node) -> bool:
    """Whether only numbers flow into a state, as in `n: prev:n + 1`."""
    if node.inferred is None or UNKNOWN not in node.type.dims or node.back is None:
        return False
    if node.back.inferred is None:  # a layer with a mistake only looks like a number
        return False
    parts = post_order([node.back], lambda n: () if n.op is PREV else n.inputs)
    return "initial" in node.entries or any(not part.inputs for part in parts)


def narrowest(node: Node) -> TensorType:
    """The state with no dims but those that are known."""
    return node.type.with_dims(dim for dim in node.type.dims if dim is not UNKNOWN)


def grown(node: Node, candidate: TensorType) -> TensorType | None:
    """The state's next type, if `candidate` tells more. Each measure is bounded."""
    state = node.type
    has_more_dims = _knowledge(candidate) > _knowledge(state)
    is_fixed = node.options.get("shape") is not None and len(candidate.dims) != len(
        state.dims
    )
    dims = candidate.dims if has_more_dims and not is_fixed else state.dims
    dtype = promote([state.dtype, candidate.dtype])
    sparse = state.sparse
    if sparse is None or sparse is UNKNOWN:
        sparse = candidate.sparse or sparse
    result = TensorType(dims, dtype, sparse if not is_float(dtype) else None)
    return None if result == state or len(dims) > MAX_RANK else result


def is_open(state: TensorType) -> bool:
    """Whether a dim is still unknown, be it the one that its labels index."""
    return UNKNOWN in state.dims or state.sparse is UNKNOWN


def _knowledge(state: TensorType) -> tuple[int, bool, int]:
    known = [dim for dim in state.dims if dim is not UNKNOWN]
    return len(known), len(known) == len(state.dims), sum(not d.is_bare for d in known)


def check(node: Node) -> Mistake | None:
    """What is wrong with a state at the fixed point. Pairs its dims if nothing is."""
    assert node.back is not None
    state, name = node.type, node.back.layer[-1]
    value = as_state(node, node.back.type)
    if not len(pair(value.dims, state.dims)) == len(value.dims) == len(state.dims):
        blamed = "shape" if "shape" in node.entries else "initial"
        other = f"its `{blamed}`" if blamed in node.entries else f"`prev:{name}`"
        message = f"`{name}` is {node.back.type}, but {other} is {state}"
        return Mistake(message, notes=_cycle(node), option=blamed)
    mistake = _check_initial(node, name, value)
    if mistake is None:
        node.settled = _paired(node, [node.inputs[0].type, node.back.type])
    return mistake


def _paired(node: Node, given: list[TensorType]) -> Facts:
    """The state's facts, with its first and its next value under its own dims."""
    rule = Rule(list(given), {}, {}, node.name, node.serial, node.position)
    for index, view in enumerate(given):
        rule.pair(index, view.dims, node.type.dims)
    views = tuple(view._replace(dtype=node.type.dtype) for view in rule.inputs)
    return replace(node.facts, inputs=views, pairings=tuple(rule.pairings))


def _check_initial(node: Node, name: str, value: TensorType) -> Mistake | None:
    state, initial = node.type, node.inputs[0].type
    is_shaped = len(pair(initial.dims, state.dims)) == len(initial.dims)
    if not is_shaped or not _fits(initial, value.dtype):
        stated = initial if initial.constant is None else initial.constant
        message = f"`{name}` is {value}, but its `initial` is {stated}"
        return Mistake(message, notes=_cycle(node), option="initial")
    labels, number = state.sparse, initial.constant
    if labels and number is not None and not 0 <= number < labels.static_size:
        message = f"`initial` is {number}, but `{labels.describe()}` has no such label"
        return Mistake(message, option="initial")
    if _changes_with_step(node.inputs[0], node):
        return Mistake(
            f"the `initial` of `{name}` changes from step to step",
            hint="compute it outside the loop",
            option="initial",
        )
    return None


def _fits(initial: TensorType, dtype: str) -> bool:
    """Whether a layer of this dtype can hold the value."""
    if DTYPES.index(initial.dtype) <= DTYPES.index(dtype):
        return True
    number = initial.constant
    if number is None or dtype == "bool":
        return number in (0, 1)
    return number % 1 == 0 and (dtype == "int64" or abs(number) < 2**31)


def _changes_with_step(initial: Node, state: Node) -> bool:
    loop = state.loop
    assert loop is not None
    parts = post_order([initial], lambda n: n.inputs if loop.holds(n) else ())
    return any(loop.holds(part) and (part.varies or part.leaves) for part in parts)


def cannot_infer(node: Node) -> Mistake:
    assert node.back is not None
    name = node.back.layer[-1]
    hint = f"give `{name}` a `shape`, as in `shape: [batch, hidden]`"
    if UNKNOWN not in node.type.dims:
        hint = "its number of labels depends only on itself; give a layer an `out_dim`"
    elif any(part.op is concat for part in _way_round(node)):
        hint = "a state has the same dims at each step, so `concat` cannot make it grow"
    return Mistake(
        f"cannot infer the dims of `prev:{name}`: nothing in the loop settles them",
        hint=hint,
        notes=_cycle(node),
    )


def _cycle(state: Node) -> tuple[str, ...]:
    """A note that shows the state's cycle, if it is on one."""
    names = ("prev:" * (n.op is PREV) + n.layer[-1] for n in _way_round(state))
    text = " -> ".join(name for name, _ in groupby(names))
    return (f"the cycle is {text}",) if text else ()


def _way_round(state: Node) -> list[Node]:
    """A shortest way from a `prev:` to its layer."""
    assert state.back is not None
    towards: dict[Node, Node | None] = {state.back: None}
    frontier = [state.back]
    for node in frontier:
        for earlier in [*node.inputs, *([node.back] if node.back else [])]:
            if earlier not in towards:
                towards[earlier] = node
                frontier.append(earlier)
    way, step = [], state if state in towards else None
    while step is not None:
        way.append(step)
        step = towards[step]
    return way
