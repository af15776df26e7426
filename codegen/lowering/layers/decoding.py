"""Layers that turn scores into a sequence of labels, without a search."""

from __future__ import annotations

from functools import partial

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Variable
from codegen.lowering.streams import is_streamed, own_stream
from codegen.pycode.build import call


@lowers("ctc_greedy_decode", options="blank")
def ctc_greedy_decode(op: Op) -> Code:
    batch, time, _ = op.x.dims
    dim = op.dims[1]
    labels = op.variable(op.path, op.dims)
    lens = Variable([(*dim.path.split("."), "lens")])
    frames = op.all_lens(time, batch)
    function = partial(call, "ctc_best_path")
    if is_streamed(op):
        function = partial(call, "continued_best_path", own_stream(op))
    op.assign(function(op.x, frames, blank=op.option("blank")), labels, lens)
    return op.found_sequences(labels, lens)
