"""The types of a loop's states: how they grow, and when they are refused."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, UNKNOWN_TYPE, TensorType, as_dim
from codegen.dims.tensor_type import DTYPES, pair, promote
from codegen.graph.nodes import PREV, Node
from codegen.graph.order import post_order

MAX_RANK = 16


def start(node: Node) -> TensorType:
    """The type of a `prev:` before anything is known of its layer."""
    shape = node.options.get("shape")
    if shape is None:
        return UNKNOWN_TYPE
    dims = [
        node.facts.make(f"axis{place}", dim) if not as_dim(dim).path else dim
        for place, dim in enumerate(shape)
    ]
    return as_state(node, TensorType(tuple(dims), "?"))


def as_state(node: Node, value: TensorType) -> TensorType:
    """A state always has the batch dim, since each row ends at its own step."""
    return node.facts.with_batch(value._replace(constant=None))


def seeded(node: Node) -> TensorType:
    """The state, with what only its `initial` can tell."""
    state, initial = node.type, as_state(node, node.inputs[0].type)
    known = [dim for dim in state.dims if dim is not UNKNOWN]
    is_stated = "initial" in node.entries
    covers = is_stated and len(pair(known, initial.dims)) == len(known)
    if covers and node.inputs[0].type.dims:
        state = state.with_dims(initial.dims)
    if is_stated and state.sparse is None and initial.dtype == "float32":
        return state.with_dtype("float32")
    if state.dtype == "?":
        return state.with_dtype(
            initial.dtype if is_stated else "float32", initial.sparse
        )
    return state


def grown(node: Node, candidate: TensorType) -> TensorType | None:
    """The state's next type, if `candidate` tells more. Each measure is bounded."""
    state = node.type
    has_more_dims = _knowledge(candidate) > _knowledge(state)
    is_fixed = node.options.get("shape") is not None and len(candidate.dims) != len(
        state.dims
    )
    dims = candidate.dims if has_more_dims and not is_fixed else state.dims
    dtype = promote([state.dtype, candidate.dtype])
    sparse = state.sparse or candidate.sparse
    result = TensorType(dims, dtype, sparse if dtype != "float32" else None)
    return None if result == state or len(dims) > MAX_RANK else result


def _knowledge(state: TensorType) -> tuple[int, bool, int]:
    known = [dim for dim in state.dims if dim is not UNKNOWN]
    return len(known), len(known) == len(state.dims), sum(not d.is_bare for d in known)


def check(node: Node) -> Mistake | None:
    """What is wrong with a state at the fixed point. Pairs its dims if nothing is."""
    assert node.back is not None
    state, name = node.type, node.back.layer[-1]
    value, initial = as_state(node, node.back.type), node.inputs[0].type
    fits_value = pair(value.dims, state.dims)
    fits_initial = pair(initial.dims, state.dims)
    if len(fits_value) != len(state.dims) or len(value.dims) != len(state.dims):
        blamed = "shape" if "shape" in node.entries else "initial"
        message = f"`{name}` is {node.back.type}, but `prev:{name}` is {state}"
        return Mistake(message, notes=_cycle(node), option=blamed)
    is_lossy = DTYPES.index(initial.dtype) > DTYPES.index(state.dtype)
    if initial.constant is not None:
        is_lossy &= initial.constant not in (0, 1) and initial.constant % 1 != 0
    if len(fits_initial) < len(initial.dims) or is_lossy:
        message = f"`{name}` is {state}, but its `initial` is {initial}"
        return Mistake(message, notes=_cycle(node), option="initial")
    if _changes_with_step(node.inputs[0], node):
        return Mistake(
            f"the `initial` of `{name}` changes from step to step",
            hint="compute it outside the loop",
            option="initial",
        )
    rule = node.facts
    rule.inputs[:] = [initial, node.back.type]
    for index, view in enumerate(list(rule.inputs)):
        rule.pair(index, view.dims, state.dims)
        rule.inputs[index] = rule.inputs[index]._replace(dtype=state.dtype)
    return None


def _changes_with_step(initial: Node, state: Node) -> bool:
    loop = state.loop
    assert loop is not None
    parts = post_order([initial], lambda n: n.inputs if loop.holds(n) else ())
    return any(loop.holds(part) and (varies(part) or part.leaves) for part in parts)


def varies(node: Node) -> bool:
    """Whether a node in a loop gives another value at each step on equal inputs."""
    assert node.op is not None
    return (
        node.op is PREV or node.facts.stepwise or node.is_random or node.op.mixes_rows
    )


def cannot_infer(node: Node) -> Mistake:
    assert node.back is not None
    name = node.back.layer[-1]
    return Mistake(
        f"cannot infer the dims of `prev:{name}`: nothing in the loop settles them",
        hint=f"give `{name}` a `shape`, as in `shape: [batch, hidden]`",
        notes=_cycle(node),
    )


def _cycle(state: Node) -> tuple[str, ...]:
    """A note with a shortest way from a `prev:` to its layer, if there is one."""
    assert state.back is not None
    towards: dict[Node, Node | None] = {state.back: None}
    frontier = [state.back]
    for node in frontier:
        for earlier in [*node.inputs, *([node.back] if node.back else [])]:
            if earlier not in towards:
                towards[earlier] = node
                frontier.append(earlier)
    names: list[str] = []
    step = state if state in towards else None
    while step is not None:
        name = "prev:" * (step.op is PREV) + step.layer[-1]
        names += [name] if names[-1:] != [name] else []
        step = towards[step]
    return (f"the cycle is {' -> '.join(names)}",) if names else ()
