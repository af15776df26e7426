"""Leaves only the best scores, as for sampling."""

import math

from codegen.templates.shared.framework import Tensor, Tensors


def keep_top(x: Tensor, k: int | None = None, p: float | None = None) -> Tensor:
    """Along the last axis, -inf for all but the `k` best, and then the best with mass `p`."""
    scores = Tensors.as_score(Tensors.detached(x))
    best = Tensors.highest(scores, k or x.shape[-1])
    count = 0 * Tensors.argmax(best, -1) + best.shape[-1]
    if p is not None:
        probs = Tensors.exp(best - Tensors.logsumexp(best, -1)[..., None])
        is_short = Tensors.cumsum(probs)[..., :-1] < p
        count = 1 + Tensors.sum(Tensors.cast(is_short, "int32"), -1)
    least = Tensors.pick_last(best, count[..., None] - 1)

    # Of equal scores, those with the lower index stay.
    is_above = scores > least
    room = count - Tensors.sum(Tensors.cast(is_above, "int32"), -1)
    is_tied = Tensors.equal(scores, least)
    is_tied = is_tied & (
        Tensors.cumsum(Tensors.cast(is_tied, "int32")) <= room[..., None]
    )
    return Tensors.where(
        is_above | is_tied | ~Tensors.equal(scores, scores), x, -math.inf
    )
