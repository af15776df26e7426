"""Layers that turn scores into a sequence of labels, without a search."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.layers.declaration import layer
from codegen.layers.losses import BLANK, settle_blank
from codegen.layers.rule import Rule


@layer("ctc_greedy_decode", {"blank": BLANK})
def ctc_greedy_decode(rule: Rule) -> TensorType:
    """The best class of each frame, with repeats merged and then blanks removed.

    `x` is `[batch, time, classes]`; of equal scores, the lower index wins. The result
    holds labels under a new dynamic dim, `labels`, which descends from `time` and is
    padded as far. They keep their indices. With the blank last they index `classes - 1`,
    so that scores for `vocab + 1` give labels of `vocab`. It cannot stand in a loop.
    """
    if rule.loop is not None:
        raise Mistake(
            "`ctc_greedy_decode` cannot stand in a loop: its lengths would differ "
            "from step to step",
            hint="apply it outside the loop",
        )
    x = rule.floats()
    if x.batch is None or len(x.dims) != 3:
        raise Mistake(f"the input must be [batch, time, classes], not {x}")
    vocab = rule.feature(x)
    if vocab.static_size < 2:
        raise Mistake(f"`{vocab.describe()}` has no room for a label beside the blank")
    if settle_blank(rule, vocab) == vocab.static_size - 1:
        vocab = rule.make("vocab", vocab - 1)
    labels = rule.make_dynamic("labels", x.batch, parent=x.layout[1])
    return TensorType((x.batch, labels), "int32", vocab)
