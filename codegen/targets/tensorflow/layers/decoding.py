"""Layers that turn scores into a sequence of labels, without a search."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("ctc_greedy_decode")
def ctc_greedy_decode(op: Op) -> str:
    batch, time, _ = op.x.dims
    dim = op.dims[1]
    labels = op.code.variable(op.path, dims=tuple(map(op.frame.shown, op.dims)))
    lens = op.code.variable((*dim.path.split("."), "lens"))
    text = call(
        "ctc_best_path", op.x, op.all_lens(time, batch), blank=op.option("blank")
    )
    op.do(text, [labels, lens])
    op.set_lens(dim, Value(str(lens), (batch,), "int32"))
    op.set_size(dim, f"tf.shape({labels})[1]")
    return str(labels)
