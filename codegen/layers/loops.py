"""Loops, and the layers that exist only inside them."""

from __future__ import annotations

from codegen.diagnostics import Mistake, quoted_list
from codegen.dims import BATCH, Dim, TensorType
from codegen.dims.dim import dynamic_dim
from codegen.dims.formula import leaves
from codegen.dims.tensor_type import FLOAT
from codegen.layers.declaration import Option, layer
from codegen.layers.facts import MadeDim
from codegen.layers.kinds import (
    AXIS,
    DIRECTION,
    NEW_DIM,
    REAL,
    TENSOR,
)
from codegen.layers.rule import Rule
from codegen.layers.sources import in_dtype


@layer(
    "rec",
    {
        "axis": Option(
            NEW_DIM, "The dim whose lengths are the numbers of steps.", None
        ),
        "direction": Option(DIRECTION, "-1 runs from each sequence's own end.", 1),
        "end": Option(TENSOR, "In place of `axis`: true at a row's last step.", None),
        "max_steps": Option(
            TENSOR, "With `end`: the most steps, for all or by row; rounded down.", None
        ),
        "search_outputs": Option(
            TENSOR,
            "Layers that search gives along each hypothesis: a list of names, or "
            "`name: expression`.",
            None,
        ),
    },
    arity=0,
    opens="loop",
)
def rec(rule: Rule) -> TensorType:
    """A loop: the layers under `network` run once for each step.

    From outside, `loop.h` is `h` for all steps, and `loop` is its layer `output`.
    """
    has_end, limit = rule.options["end"], rule.tensor("max_steps")
    if has_end == (rule.options["axis"] is not None):
        raise Mistake(
            "a loop has either `axis`, or `end` with `max_steps`",
            hint=(
                "leave out `axis`; `max_steps: length(x)` stops after the last frame"
                if has_end
                else "`axis: time` takes one step for each frame"
            ),
        )
    if has_end != (limit is not None):
        message = "`end` needs `max_steps`" if has_end else "`max_steps` needs `end`"
        hint = None if has_end else "the limit for search belongs on the `choice`"
        raise Mistake(message, hint=hint, option="max_steps")
    if limit is None:
        if rule.new_dim("axis", "steps", static=False).kind == "batch":
            raise Mistake("a loop cannot run over the batch dim", option="axis")
        return TensorType(())
    if rule.options["direction"] == -1:
        message = "a loop with `end` has no last step to start from"
        raise Mistake(message, option="direction")
    check_step_limit(rule, limit)
    rule.options["axis"] = rule.make_dynamic("steps", limit.batch or BATCH)
    return TensorType(())


def check_step_limit(rule: Rule, limit: TensorType) -> None:
    if limit.dtype == "bool" or any(dim.kind != "batch" for dim in limit.dims):
        message = f"`max_steps` must be a number, or one for each row, not {limit}"
        raise Mistake(message, option="max_steps")
    if limit.constant is not None and not abs(limit.constant) < 2**31:
        message = f"`max_steps` is {limit.constant:g}, which does not fit into int32"
        hint = "the steps are padded to it, so keep it near what you need"
        raise Mistake(message, hint=hint, option="max_steps")
    rule.inputs[rule.slots["max_steps"]] = limit._replace(dtype="int32")


def loop_of(rule: Rule, name: str) -> Dim:
    if rule.loop is None:
        raise Mistake(
            f"`{name}` works only inside a loop", hint="put it in a `class: rec`"
        )
    rule.stepwise = True
    return rule.loop


@layer(
    "rec_unstack",
    {
        "axis": Option(AXIS, "The axis to read. Default: the loop's.", None),
        "fill": Option(REAL, "The value past the end of a shorter axis.", None),
    },
    reads_index=True,
)
def rec_unstack(rule: Rule) -> TensorType:
    """`x[i]` at step `i`. It never changes the number of steps.

    Past the end of a shorter axis it gives `fill`; without that, a run-time error.
    """
    loop, x = loop_of(rule, "rec_unstack"), rule.inputs[0]
    wanted = rule.options["axis"]
    if wanted is None and loop not in x.dims:
        others = x.dynamic_dims or x.static_dims
        raise Mistake(
            f"the loop runs over `{loop}`, and the input {x} has no such dim",
            hint=(
                f"to read another axis, name it in `axis`: {quoted_list(others)}"
                if others
                else None
            ),
        )
    axis = rule.options["axis"] = loop if wanted is None else rule.find(x, wanted)
    if x.batch not in (None, loop.batch or x.batch):
        raise Mistake(
            f"the input is {x}, but the loop runs over the rows of `{loop.batch}`"
        )
    if rule.options["fill"] is not None:
        _check_fill(rule.options["fill"], x)
    elif axis.size is not None and axis.size < (loop.size or 0):
        message = f"`{axis.describe()}` is shorter than the loop's `{loop.describe()}`"
        raise Mistake(message, hint="set `fill`", option="axis")
    return x.replace(axis)


def _check_fill(fill: float, x: TensorType) -> None:
    if x.dtype in (FLOAT, "?"):
        return
    if not fill.is_integer() or (x.dtype == "bool" and fill not in (0, 1)):
        raise Mistake(f"`fill` is {fill:g}, but the input is {x.dtype}", option="fill")
    in_dtype(fill, x.dtype, "fill")
    if x.sparse is not None and not 0 <= fill < x.sparse.static_size:
        message = f"`fill` is {fill:g}, but `{x.sparse.describe()}` has no such label"
        raise Mistake(message, option="fill")


@layer("step_index", arity=0, reads_index=True)
def step_index(rule: Rule) -> TensorType:
    """The index `i` of the innermost loop's step: an int32 scalar."""
    loop_of(rule, "step_index")
    return TensorType((), "int32")


@layer("history", mixes_rows=True, is_later=True)
def history(rule: Rule) -> TensorType:
    """`x` of each step so far, this one included, as a sequence.

    Its dim is `LOOP.so_far`, for all histories of one loop. In search, each hypothesis
    has its own. It cannot stand in a branch, and keeps its readers inside the loop.
    """
    loop, x = loop_of(rule, "history"), rule.inputs[0]
    if rule.holder is None:
        raise Mistake(
            "`history` cannot stand in a branch, where rows would skip steps",
            hint="put it in the loop itself; the branch can read it",
        )
    for dim in x.dynamic_dims:
        if any(atom[1].startswith(f"{rule.holder}.") for atom in leaves(dim.formula)):
            raise Mistake(
                f"the size of `{dim}` is found at each step, so its steps do not line up",
                hint="reduce over that dim first",
            )
    batch = loop.batch or BATCH
    so_far = dynamic_dim(f"{rule.holder}.so_far", batch, rule.position).but(parent=loop)
    rule.made.append(MadeDim(so_far, False))
    return x.after_batch(so_far, batch)
