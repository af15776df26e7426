"""The operations that keep a stream's frames until their readers can take them."""

from __future__ import annotations

from functools import partial, reduce

from codegen.dims import BATCH
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting, Variable
from codegen.lowering.streams import define_chunk, own_stream
from codegen.lowering.values import Value
from codegen.planning.streaming.periodic import Periodic
from codegen.pycode.build import attribute, call, infix, method
from codegen.pycode.tree import Expression, Name

_WINDOW_DEFAULTS = {"extent": 1, "stride": 1, "padding": (0, 0), "held": 0, "fill": 0}


@lowers("stream_windows")
def windows(op: Op) -> Code:
    x, options, span = op.x, op.options, op.dims[1]
    chunk, given = options["chunk"], (own_stream(op), x, op.lens(x.dims[1]))
    is_causal = chunk == x.dims[1]
    if is_causal and not (options.get("fill") or options.get("counts")):
        keep = Setting(options["extent"] - 1, "history")
        code: Expression = call(
            "with_earlier", given[0], "frames", *given[1:], keep=keep
        )
    else:
        keywords = {
            name: Setting(options[name], name)
            for name, usual in _WINDOW_DEFAULTS.items()
            if options.get(name, usual) != usual
        }
        found = Variable([(*op.path, "windows")], Name("NextWindows"))
        reflect = options.get("reflect") or None
        op.assign(call("NextWindows", *given, **keywords, reflect=reflect), found)
        op.frame.values[op.node, "windows"] = Value(found, ())
        if not is_causal:
            define_chunk(op, chunk, attribute(found, "lens"), attribute(found, "size"))
        code = attribute(found, "frames")
    if span == chunk:
        return code
    frames = op.define((*op.path, "frames"), Value(code, op.dims), is_part=True)
    size = call("size_of", frames, 1)
    define_chunk(op, span, call("equal_lens", op.shape([BATCH]), size), size)
    op.frame.unpadded.add(span)
    return frames


@lowers("stream_unpad")
def unpad(op: Op) -> Code:
    found = op.frame.values[op.node.inputs[0].inputs[0], "windows"]
    is_max = op.options["mode"] == "max"
    return method(found, "real_maximum" if is_max else "real_average", op.x)


@lowers("stream_wait")
def wait(op: Op) -> None:
    last: Periodic = op.options["last"]
    source, chunk, period = op.options["of"], op.dims[1], last.period
    ends = (j for j in range(len(last.values)) if last(j + 1) > last(j))
    bursts = [(last(j) + 1, j + 1) for j in ends]
    first = [burst for burst in bursts if burst[1] <= last.head]
    lens = call(
        "ready_queries",
        own_stream(op),
        op.lens(source),
        Setting(bursts[len(first) :], "bursts"),
        period=Setting(period, "period") if period > 1 else None,
        first_bursts=Setting(first, "first_bursts") if first else None,
    )
    size = call(
        "room_for_queries",
        op.context.stream,
        op.size(source),
        waiting=Setting(last.furthest_ahead(), "waiting"),
        period=None if last.head else Setting(period, "period"),
    )
    define_chunk(op, chunk, lens, size)


@lowers("stream_slowest")
def slowest(op: Op) -> None:
    dims = op.options["paces"]
    lens = call("in_all", own_stream(op), list(map(op.lens, dims)))
    size = reduce(partial(call, "larger_size"), map(op.size, dims))
    define_chunk(op, op.dims[1], lens, size)


@lowers("stream_delay")
def delay(op: Op) -> Code:
    x, chunk, ahead, keep = op.x, *(op.options[n] for n in ("chunk", "ahead", "keep"))
    size = op.size(chunk)
    if ahead:
        size = infix(size, "+", Setting(ahead, "ahead"))
        define_chunk(op, op.dims[1], op.lens(chunk).code, size)
    given = own_stream(op), x, op.lens(x.dims[1]), op.lens(chunk), size
    return call("delayed", *given, keep=Setting(keep, "keep") if keep else None)


@lowers("stream_carry")
def carry(op: Op) -> Code:
    sums = Op(op.context, op.frame, op.node.inputs[0])
    x = op.masked(sums.x, [op.dims[1]])
    return call("continued_sums", own_stream(op), op.x, call("reduce_sum", x, axis=1))


@lowers("stream_fold")
def fold(op: Op) -> None:
    lens = op.lens(op.options["of"])
    op.assign(call("fold_chunk", own_stream(op), op.x, lens, op.options["how"]))


@lowers("stream_collect")
def collect(op: Op) -> None:
    op.assign(call("collect_chunk", own_stream(op), op.x, op.lens(op.dims[1])))


@lowers("stream_stored")
def stored(op: Op) -> Code:
    stream = own_stream(op, op.options["keeper"])
    if "whole" not in op.options:
        return call("folded", stream, op.dtype)
    frames, lens = op.variable(op.path, op.dims), Variable([(*op.path, "lens")])
    op.assign(call("collected", stream, op.dtype), frames, lens)
    return op.found_sequences(frames, lens)
