"""Layers without weights whose result depends on the order of the frames."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import BOOLEAN, TENSOR
from codegen.layers.rule import Rule
from codegen.layers.selection import require_integers
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import FUTURE, PAST, Options, Reaches


@layer(
    "reverse_sequence",
    {
        "axis": SEQUENCE_AXIS,
        "lengths": Option(
            TENSOR,
            "How many elements to reverse: int32 or int64 `[batch]`. Default: all.",
            None,
        ),
    },
)
def reverse_sequence(rule: Rule) -> TensorType:
    """Each sequence, reversed within its own length. Later elements stay in place.

    `lengths` below 0 or past the sequence's end are a run-time error. XLA drops that
    check, and its result for such a row is then undefined.
    """
    x, lengths = rule.inputs[0], rule.tensor("lengths")
    rule.sequence_axis(x)
    if lengths is None:
        return x
    require_integers(lengths, "`lengths`", "lengths")
    if lengths.dims != (x.batch or lengths.batch,):
        raise Mistake(
            f"`lengths` must be one number for each row of {x}, not {lengths}",
            hint="`expand(n, dim=batch)` gives every row the same number",
            option="lengths",
        )
    return x if x.batch else x.with_dims((*lengths.dims, *x.dims))


def _reach(options: Options) -> Reaches:
    return {options["axis"]: FUTURE if options["reverse"] else PAST}


@layer(
    "cumsum",
    {
        "axis": SEQUENCE_AXIS,
        "reverse": Option(BOOLEAN, "Sums from each sequence's own end.", False),
        "exclusive": Option(BOOLEAN, "Leaves out the element itself.", False),
    },
    reach=_reach,
)
def cumsum(rule: Rule) -> TensorType:
    """`y[t] = x[0] + ... + x[t]`. In a loop, it can sum over the steps so far."""
    x = TensorType(rule.inputs[0].dims, rule.promote(least="int32"))
    rule.sequence_axis(x, has_step_form=True)
    if rule.stepwise and rule.options["reverse"]:
        raise Mistake(
            "`reverse: true` would need the future steps of the loop",
            hint="set `direction` on the loop, or put this layer outside it",
            option="reverse",
        )
    return rule.with_batch(x) if rule.stepwise else x
