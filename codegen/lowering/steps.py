"""For a layer inside a loop: its part of the state, and the work before the first step."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from codegen.dims import BEAM, Dim
from codegen.ir.nodes import PREV
from codegen.lowering.cursor import Cursor
from codegen.lowering.op import Op
from codegen.lowering.references import StateKey, Variable
from codegen.lowering.values import Value
from codegen.planning.frame_search import PEEK
from codegen.pycode.build import attribute, call, infix, method
from codegen.pycode.tree import Expression

# From a layer's state, its inputs for a prompt and their lengths, to a call.
Resume = Callable[[Expression, Value | None, Expression], Expression]


def state_key(op: Op) -> StateKey:
    node, loop = op.node, op.node.loop
    assert loop is not None
    is_tensor = node.op in (PREV, PEEK)
    path = (*node.layer, node.call) if node.call and not is_tensor else node.layer
    return StateKey(loop.scope, op.context.unique_key(node, path, is_tensor))


def own_state(op: Op) -> Expression:
    """The layer's part of the state of the loop around it."""
    return infix(op.frame.state, "/", state_key(op))


def state_dims(op: Op, dims: Sequence[Dim]) -> tuple[Dim, ...]:
    """The dims of a state as the loop holds it: a branch sees only some rows."""
    rows = op.frame.loop.row_dims
    return (*rows, *(dim for dim in dims if dim not in rows))


def before_loop(op: Op) -> Cursor:
    """The place just before the loop around the layer."""
    loop = op.frame.loop
    phase = (*op.phase, (loop.region.scope, "before"))
    return Cursor(loop.parent, op.scope, op.path, phase)


def start_state(
    op: Op,
    block: Expression,
    dims: Sequence[Dim],
    *,
    resume: Resume | None = None,
    **keywords: object,
) -> None:
    """Calls `block.start(state, shape, **keywords)` before the loop.

    `dims` are the leading dims of the block's states, the batch first. `resume` gives the
    code that has them read a prompt, if there is a quicker way than `block.step`.
    """
    before, loop = before_loop(op), op.frame.loop
    shape = before.shape(state_dims(op, dims))
    state = infix(loop.first_state, "/", state_key(op))
    loop.starts.append(before.assign(method(block, "start", state, shape, **keywords)))
    if op.node.serial in op.context.program.prompts:
        x, lens = prompt_of(op, before)
        code = (
            resume(state, x, lens)
            if resume
            else stepping(attribute(block, "step"))(state, x, lens)
        )
        loop.starts.append(before.assign(code))


def stepping(step: Expression) -> Resume:
    return lambda state, x, lens: call("feed_prompt", step, state, x, lens)


def counting(state: Expression, x: Value | None, lens: Expression) -> Expression:
    return call("count_prompt", state, lens)


def prompt_of(op: Op, before: Cursor) -> tuple[Value | None, Expression]:
    """What a state takes at all steps of a prefix, [batch, steps, ...], and their number."""
    source, steps = op.context.program.prompts[op.node.serial]
    batch = op.frame.loop.row_dims[0]
    lens = before.all_lens(steps, batch)
    if source is None:
        return None, lens
    view = op.node.facts.inputs[1 if op.node.back else 0]
    others = [dim for dim in view.layout if dim not in (batch, BEAM)]
    x = before.value(source).cast(view.dtype)
    own = iter(others)  # under the dims that this layer has for them
    x = x._replace(dims=tuple(d if d in (batch, steps) else next(own) for d in x.dims))
    return before.broadcast(x, (batch, steps, *others)), lens


def step_input(op: Op) -> Value:
    """The input with the batch dim, which a layer with a state gives its result."""
    x = op.x
    if len(x.dims) == len(op.dims):
        return x
    return op.broadcast(x, (*op.dims[:-1], x.dims[-1]))


def may_grow(op: Op, in_branches: bool = False) -> bool:
    """Whether a state may gain a frame at each step, on an axis that starts empty."""
    loop = op.frame.loop
    is_searching = BEAM in loop.row_dims and (op.frame is loop or in_branches)
    is_outermost = loop.parent is op.context.root
    return is_searching and is_outermost and not op.model.fixed_shapes


def once(
    op: Op,
    option: str,
    make: Callable[[Value], Value],
    annotation: Expression,
    slot: int | None = None,
) -> Value:
    """What `make` computes from a tensor option, before any loop that it can be.

    `annotation` is its type: a tensor, or a named tuple of tensors with these rows.
    With `slot` it takes that input, and `option` only names the result.
    """
    node = op.node
    slot = node.slots[option] if slot is None else slot
    source, view = node.inputs[slot].original(), node.facts.inputs[slot]
    regions = node.region.outwards() if node.region else ()
    left = [r for r in regions if r.kind == "loop" and not r.holds(source)]
    is_prompt = bool(op.context.program.prompted and op.phase)
    if not (left or is_prompt) or source.type.constant is not None:
        return make(op.operands[slot].as_tensor())
    before: Cursor = op
    if left:
        phase = (*op.phase, (left[-1].scope, "before"))
        before = Cursor(op.context.frame_of(left[-1].parent), op.scope, op.path, phase)
    # The layer's twin for a prompt may have made it already.
    values, key = before.frame.values, (source, node.serial, view, option)
    if key not in values:
        variable = Variable([(*op.path, option)], annotation)
        value = make(before.value(source).viewed_as(view))
        before.assign(value, variable)
        values[key] = value.then(variable)
    values[node, option] = values[key]
    return op.known((node, option), (op.path[-1], option), shown=False)
