"""Layers that crop or extend an axis."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType, as_dim
from codegen.dims.dim import windows
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import INTEGER, NATURAL, NEW_DIM, PADDING, POSITIVE, ListOf
from codegen.layers.pooling import window_padding
from codegen.layers.reshaping import REST, Part, with_owner
from codegen.layers.rule import Rule
from codegen.layers.sequence import FEATURE_AXIS, SEQUENCE_AXIS
from codegen.layers.sources import SCALAR, in_dtype
from codegen.layers.traits import Options, Reaches, window_reach


@layer(
    "slice",
    {
        "axis": SEQUENCE_AXIS,
        "start": Option(INTEGER, "The first position.", 0),
        "stop": Option(INTEGER, "The position after the last. Default: the end.", None),
        "step": Option(POSITIVE, "The distance between positions.", 1),
    },
)
def slice_axis(rule: Rule) -> TensorType:
    """`x[start:stop:step]` of each sequence, as in Python.

    A negative bound counts from the sequence's own end.
    """
    x = rule.inputs[0]
    axis = rule.sequence_axis(x)
    start, stop, step = (rule.options[name] for name in ("start", "stop", "step"))
    if axis.size is not None:
        is_empty = not range(axis.size)[start:stop]
    else:
        is_empty = stop is not None and (stop == 0 or stop <= start < 0)
        is_empty = is_empty or (stop is not None and 0 <= stop <= start)
    if is_empty:
        raise Mistake(f"this slice of `{axis.describe()}` is always empty")
    count = _span(axis, start, stop)
    if step > 1:
        count = (count + (step - 1)) // step
    return x.replace(axis, rule.derive(axis, count))


def _span(axis: Dim, start: int, stop: int | None) -> Dim:
    """How many positions lie between the bounds."""
    if axis.size is not None:
        size = len(range(axis.size)[start:stop])
        has_fixed_size = (start < 0) == (stop is None or stop < 0)
        return as_dim(size) if has_fixed_size else axis - (axis.size - size)
    if start < 0 and stop is not None and stop > 0:
        raise Mistake(
            f"along the dynamic `{axis}`, a negative `start` needs a negative `stop`",
            hint="longer sequences would give shorter results, and mostly empty ones",
            option="stop",
        )
    if start < 0:
        kept, dropped = axis - (axis - -start), -(stop or 0)
    elif stop is not None and stop > 0:
        kept, dropped = axis - (axis - stop), start
    else:
        kept, dropped = axis, start - (stop or 0)
    return kept - dropped if dropped else kept


@layer(
    "split",
    {
        "axis": FEATURE_AXIS,
        "index": Option(NATURAL, "Which part to give, counted from 0."),
        "parts": Option(POSITIVE, "The number of equal parts.", None),
        "dims": Option(
            ListOf(Part()), "Each part, in place of `parts`. One may be -1.", None
        ),
    },
)
def split(rule: Rule) -> TensorType:
    """One of the consecutive parts of a static axis: the inverse of `concat`."""
    x = rule.inputs[0]
    axis, index = rule.feature_axis(x), rule.options["index"]
    if not axis.is_static:
        message = f"only a static axis can be split, and `{axis}` is dynamic"
        raise Mistake(message, hint="use `slice`", option="axis")
    count, parts = rule.options["parts"], rule.options["dims"]
    if (count is None) == (parts is None):
        raise Mistake("`split` needs either `parts` or `dims`")
    if index >= (count or len(parts)):
        message = f"there is no part {index} among {count or len(parts)}"
        raise Mistake(message, hint="parts count from 0", option="index")
    if count:
        part = axis / count
        start = index * part.static_size
    else:
        parts = _with_rest(axis, parts)
        part, start = parts[index], sum(dim.static_size for dim in parts[:index])
    # Settled as the place where the part starts, however the others were described.
    rule.options.update(parts=None, dims=None, start=start)
    del rule.options["index"]
    return x.replace(axis, part if part.path else rule.make("part", part))


def _with_rest(axis: Dim, parts: tuple[Dim | int, ...]) -> list[Dim]:
    if parts.count(REST) > 1:
        raise Mistake("at most one of `dims` can be -1", option="dims")
    known = [as_dim(part) for part in parts if part != REST]
    total, rest = sum(dim.static_size for dim in known), axis
    if total >= axis.static_size if REST in parts else total != axis.size:
        message = f"the parts add up to {total}, but the axis is `{axis.describe()}`"
        raise Mistake(message, option="dims")
    for dim in known:
        rest -= dim
    return [rest if part == REST else as_dim(part) for part in parts]


@layer(
    "pad",
    {
        "axis": SEQUENCE_AXIS,
        "padding": Option(
            ListOf(NATURAL),
            "`[left, right]`: the frames before each sequence, and after its own end. "
            "One number is for both sides.",
        ),
        "value": Option(SCALAR, "What the new frames hold.", 0),
    },
)
def pad(rule: Rule) -> TensorType:
    """Each sequence, with frames of `value` around it. Labels stay labels."""
    x = rule.inputs[0]
    axis = rule.sequence_axis(x)
    value = rule.options["value"] = in_dtype(rule.options["value"], x.dtype)
    if x.sparse and not 0 <= value < x.sparse.static_size:
        message = f"{value} is no label of `{x.sparse.describe()}`"
        raise Mistake(message, option="value")
    amounts = rule.options["padding"]
    if len(amounts) > 2:
        message = f"expected `[left, right]`, not a list of {len(amounts)}"
        raise Mistake(message, option="padding")
    left, right = rule.options["padding"] = amounts[0], amounts[-1]
    return x.replace(axis, rule.derive(axis, axis + (left + right)))


def _reach(options: Options) -> Reaches:
    extent, (padding,) = options["size"].size, options["padding"]
    return {options["axis"]: window_reach(extent, padding, options["stride"])}


@layer(
    "window",
    {
        "axis": SEQUENCE_AXIS,
        "size": Option(NEW_DIM, "The dim of a window, or its size."),
        "stride": Option(POSITIVE, "The step from one window to the next.", 1),
        "padding": Option(PADDING, "As for `pool`. It holds zeros.", ("valid",)),
    },
    reach=_reach,
)
def window(rule: Rule) -> TensorType:
    """Sliding windows: `y[t, i] = x[t * stride + i - left]`, with `i` right after `t`."""
    x = rule.inputs[0]
    axis, frames = rule.sequence_axis(x), rule.new_dim("size", "window")
    size, (padding, *others) = frames.static_size, rule.options["padding"]
    if others:
        raise Mistake("`window` has one axis, so give one padding", option="padding")
    left, right = window_padding(axis, size, padding)
    rule.options["padding"] = ((left, right),)
    count = windows(axis, size, rule.options["stride"], left + right)
    return x.replace(axis, rule.derive(axis, count), frames)


@layer(
    "resize",
    {"axis": SEQUENCE_AXIS, "to": Option(NEW_DIM, "The dim that takes its place.")},
)
def resize(rule: Rule) -> TensorType:
    """Each sequence, cropped or filled up with zeros to the length of `to`."""
    x = rule.inputs[0]
    axis, to = rule.sequence_axis(x), rule.new_dim("to", "resized", static=False)
    if to.kind == "batch":
        raise Mistake("`to` cannot be the batch dim", option="to")
    return with_owner(rule, x.replace(axis, to))
