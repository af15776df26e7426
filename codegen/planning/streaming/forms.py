"""How each class that looks along a sequence takes it chunk by chunk."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import BATCH, Dim, TensorType
from codegen.dims.formula import Formula, number, substitute
from codegen.ir.nodes import Node
from codegen.layers.attention_mask import full_mask, slots_in
from codegen.layers.audio import framing
from codegen.layers.traits import HERE
from codegen.planning.streaming.masks import sight_of
from codegen.planning.streaming.paces import (
    CARRY,
    DELAY,
    UNPAD,
    WAIT,
    WINDOWS,
    Pace,
    check_storable,
    new_dim,
    new_node,
    read_by,
    rename,
    slowest_of,
    with_dim,
)
from codegen.planning.streaming.periodic import (
    SAME,
    Periodic,
    frames_of,
    line,
    periodic,
)


@dataclass
class Form:
    """Rewrites one node. At first it is taken to work frame by frame.

    Attributes:
        axis: The streamed dim of its input, as the spec has it.
        reader: The node that reads the inputs, and `takes` the pace at which it does.
        gives: The pace of its result.
        first: For each frame of that, the first of its input that it depends on. None if
            that has no bound.
        paces: The first of each streamed dim so far.
    """

    node: Node
    axis: Dim
    is_streamed: Callable[[Dim], bool]
    reader: Node
    takes: Pace
    gives: Pace
    paces: Mapping[Formula, Pace]
    first: Periodic | None = SAME

    def __post_init__(self) -> None:
        (self._result_axis,) = filter(self.is_streamed, self.node.type.dims)

    def new_chunk(self, role: str) -> Dim:
        return new_dim(self.node, role, self._result_axis)

    def set_options(self, **options: Any) -> None:
        self.node.settled = self.node.facts.with_options(**options)

    def rename(self, reads: Dim | None = None) -> None:
        rename(self.node, self.is_streamed, reads or self.takes.dim, self.gives.dim)

    def keep_state(self, **options: Any) -> None:
        """For a class whose own lowerer streams it."""
        check_storable(self.node.facts.inputs[0], self.axis)
        self.rename()
        self.set_options(is_streamed=True, **options)

    def read_through(self, helper: Node) -> None:
        """Has the node read `helper`, which reads its first input."""
        node = self.node
        check_storable(node.facts.inputs[0], self.axis)
        view = with_dim(node.facts.inputs[0], self.is_streamed, self.takes.dim)
        self.reader = read_by(helper, node.inputs[0], view)
        node.inputs = [helper, *node.inputs[1:]]

    def slide(
        self, extent: int, stride: int, padding: tuple[int, int], **options: Any
    ) -> Dim:
        """Has the node read the frames of its next windows, whose dim it gives.

        With `held`, that many frames wait for the end. By default, those that it cuts off.
        """
        node, takes, (left, right) = self.node, self.takes, padding
        held = options.setdefault("held", max(-right, 0))
        last = ends = line(extent - 1 - left + held, stride)
        if options.get("reflect"):
            last = periodic(lambda j: max(ends(j), left), left, 1, stride)
        is_causal = stride == 1 and padding == (extent - 1, 0) and last == SAME
        span, chunk = new_dim(node, "span", self.axis), (
            takes.dim if is_causal else self.new_chunk("chunk")
        )
        frames = with_dim(node.facts.inputs[0], self.is_streamed, span)
        options |= {"extent": extent, "stride": stride, "padding": padding}
        windows = new_node(node, WINDOWS, frames, "windows", chunk=chunk, **options)
        self.read_through(windows)
        if not is_causal:
            self.gives = Pace(chunk, takes.latest.after(last), takes.origin, windows)
        self.first = line(-left, stride)
        return span

    def end_with(self, helper: Node) -> None:
        """Makes the node this helper, which reads a twin of what the node was."""
        node, twin = self.node, copy.copy(self.node)
        twin.is_result = False
        if self.reader is node:
            self.reader = twin
        read_by(helper, twin, twin.type)
        node.op, node.inputs, node.slots = helper.op, helper.inputs, {}
        node.inferred, node.settled, node.serial = helper.type, helper.facts, -1


Rewrite = Callable[[Form], None]
FORMS: dict[str, Rewrite] = {}
# Outside training, these work on each frame alone, whatever axes they name.
PER_FRAME = {
    *("dropout", "spec_augment", "batch_norm", "random_normal", "random_uniform"),
    *("expand", "transpose", "copy_dim", "constant", "broadcast", "merge", "stack"),
}


def form(*class_names: str) -> Callable[[Rewrite], Rewrite]:
    def register(rewrite: Rewrite) -> Rewrite:
        FORMS.update(dict.fromkeys(class_names, rewrite))
        return rewrite

    return register


def is_per_frame(node: Node, axis: Dim) -> bool:
    if node.class_name == "resize":
        return bool(node.options["axis"] != axis or node.options["to"] == axis)
    return node.class_name in PER_FRAME or node.reach(axis) == HERE


def refusal(node: Node, axis: Dim) -> Mistake:
    """Why a node that is not per-frame, and has no form, cannot stream."""
    if node.traits.is_opaque:
        return Mistake(f"nothing says how far its code looks along `{axis}`")
    return Mistake(f"each frame of `{node.class_name}` may need all of `{axis}`")


def _own(values: tuple[Any, ...], place: int, value: Any) -> tuple[Any, ...]:
    return (*values[:place], value, *values[place + 1 :])


@form("conv", "pool")
def _windows_on_axes(form: Form) -> None:
    node, options = form.node, form.node.options
    place = options["axes"].index(form.axis)
    reach, padding = node.reach(form.axis), options["padding"][place]
    extent, mode = int(reach.before + reach.after) + 1, options.get("mode")
    fill = -math.inf if mode == "max" and any(padding) else 0
    span = form.slide(extent, reach.stride, padding, fill=fill, counts=bool(mode))
    form.rename(span)
    form.set_options(
        padding=_own(options["padding"], place, (0, 0)),
        whole_padding=options["padding"],
    )
    if mode and any(padding):
        form.end_with(new_node(node, UNPAD, node.type, "", mode=mode))


@form("window")
def _window(form: Form) -> None:
    options = form.node.options
    form.rename(
        form.slide(options["size"].size, options["stride"], *options["padding"])
    )
    form.set_options(padding=((0, 0),))


@form("pad")
def _pad(form: Form) -> None:
    options = form.node.options
    form.rename(form.slide(1, 1, options["padding"], fill=options["value"]))
    form.set_options(padding=(0, 0))


@form("slice")
def _slice(form: Form) -> None:
    start, stop, step = (form.node.options[name] for name in ("start", "stop", "step"))
    if start < 0 or (stop or 0) > 0:
        raise Mistake(
            f"it keeps only the {'end' if start < 0 else 'start'} of `{form.axis}`",
            hint="a stream can lose frames at its ends: `start` above 0, `stop` below 0",
        )
    form.rename(form.slide(1, step, (-start, stop or 0)))
    form.set_options(start=0, stop=None)


@form("resize")
def _resize(form: Form) -> None:
    """A frame comes when both dims have it, so what is cropped never does."""
    to, own = form.node.options["to"], form.takes
    other = form.paces.get(to.formula)
    if not other or (other.origin, other.latest.rate) != (own.origin, own.latest.rate):
        raise Mistake(f"`{form.axis}` and `{to}` do not grow at one rate", option="to")
    frames = frames_of([own.latest, other.latest]).stop
    lengths = range(max(own.latest(frames), other.latest(frames), 0) * 2 + 2)
    lacking = max(_length_at(to, n) - _length_at(form.axis, n) for n in lengths)
    if lacking > 0:
        raise Mistake(
            f"`{form.axis}` may be shorter than `{to}`, and a stream only crops",
            hint=f"first `pad` it with `padding: [0, {lacking}]`",
        )
    form.takes = form.gives = slowest_of(form.node, [own, other], to)
    form.rename()


def _length_at(dim: Dim, frames: int) -> int:
    """For an input of so many frames."""
    terms = substitute(dim.formula, lambda _: number(frames))
    return int(sum(value for _, value in terms))


@form("stft")
def _stft(form: Form) -> None:
    options = form.node.options
    extent, padding = framing(options)
    reflect = options["center"] and options["convention"] != "librosa"
    form.rename(form.slide(extent, options["stride"], padding, reflect=reflect))
    form.set_options(center=False)


@form("split_dims")
def _split_dims(form: Form) -> None:
    size = math.prod(dim.static_size for dim in form.node.options["dims"][1:])
    form.rename(form.slide(size, size, (0, size - 1)) if size > 1 else None)


@form("merge_dims")
def _merge_dims(form: Form) -> None:
    size = math.prod(dim.static_size for dim in form.node.options["axes"][1:])
    form.gives = form.takes.times(size, form.node.name)
    form.first = Periodic((0,) * size, size, 1)
    form.rename()


@form("transposed_conv")
def _transposed_conv(form: Form) -> None:
    """Each new frame gives `stride` frames, from itself and the frames that overlap it."""
    node, options = form.node, form.node.options
    place = options["axes"].index(form.axis)
    size, stride, (left, right) = (
        options[x][place] for x in ("size", "stride", "padding")
    )
    overlap = max(size - stride, 0)
    earlier, is_causal = -(-overlap // stride), (left, right) == (0, overlap)
    span = None
    if earlier:
        span = form.slide(earlier + 1, 1, (earlier, 0 if is_causal else earlier))
    form.gives = form.gives.times(stride, f"{node.name}.upsampled")
    form.rename(span)
    own_padding = _own(options["padding"], place, (earlier * stride, overlap))
    form.set_options(padding=own_padding, whole_padding=options["padding"])
    starts = (-((size - 1 - j - left) // stride) for j in range(stride))
    form.first = Periodic(tuple(starts), stride, 1)
    if not is_causal:
        _cut(form, left, right + earlier * stride - overlap, max(right - overlap, 0))


def _cut(form: Form, left: int, right: int, held: int) -> None:
    """Drops frames at the ends of the node's result."""
    node, whole = form.node, form.gives
    chunk = form.new_chunk("kept")
    options = {"extent": 1, "stride": 1, "padding": (-left, -right), "held": held}
    result = node.type.replace(whole.dim, chunk)
    form.end_with(new_node(node, WINDOWS, result, "", chunk=chunk, **options))
    latest = whole.latest.after(line(left + held))
    form.gives = Pace(chunk, latest, whole.origin, node)


@form("lstm", "gru", "rnn")
def _recurrent(form: Form) -> None:
    if form.node.options["direction"] == -1:
        message = f"it runs backwards, so its first frame needs all of `{form.axis}`"
        raise Mistake(message, option="direction")
    form.first = None
    form.keep_state()


@form("cumsum")
def _cumsum(form: Form) -> None:
    node, form.first = form.node, None
    if node.options["reverse"]:
        message = f"it sums backwards, so its first frame needs all of `{form.axis}`"
        raise Mistake(message, option="reverse")
    check_storable(node.type, form.axis)
    form.rename()
    form.end_with(new_node(node, CARRY, node.type, ""))


@form("positional_encoding", "positional_embedding", "range")
def _positions(form: Form) -> None:
    form.rename()
    form.set_options(is_streamed=True)


@form("ctc_greedy_decode")
def _greedy_decode(form: Form) -> None:
    labels = form.node.type.dims[1]
    form.gives, form.first = Pace(labels, SAME, labels, form.node), line(-1)
    form.keep_state()


@form("self_attention")
def _self_attention(form: Form) -> None:
    node, takes = form.node, form.takes
    mask = full_mask(node.options)
    if any(slots_in(mask)):
        raise Mistake(
            "its `mask` reads a tensor, so nothing says how far it looks",
            hint="give the mask numbers or params",
            option="mask",
        )
    last, form.first = sight_of(True if mask is None else mask)
    if last is None:
        raise Mistake(
            f"a query may see keys of `{form.axis}` that are any number of frames ahead",
            hint="set `causal: true`, or a `mask` such as `key <= query + 4`",
            option="mask",
        )
    history = form.first.furthest_back() if form.first else None
    latest = takes.latest.after(last)
    if takes.latest.is_never_below(latest):
        return form.keep_state(history=history, ahead=0)
    chunk = form.new_chunk("chunk")
    wait = new_node(
        node, WAIT, TensorType((BATCH, chunk)), "wait", last=last, of=takes.dim
    )
    wait.needs = [takes.maker]
    form.gives = Pace(chunk, latest, takes.origin, wait)
    if last.is_never_below(last.after(last)):
        # A query needs only those that come with it.
        form.takes = form.gives
        return form.keep_state(history=history, ahead=0)
    ahead, span = last.furthest_ahead(), new_dim(node, "span", form.axis)
    frames = with_dim(node.facts.inputs[0], form.is_streamed, span)
    backlog = takes.backlog_for(form.gives)
    delay = new_node(
        node, DELAY, frames, "queries", chunk=chunk, keep=backlog, ahead=ahead
    )
    delay.needs = [wait]
    form.read_through(delay)
    form.rename(span)
    form.set_options(is_streamed=True, history=history, ahead=ahead)
