"""Search over frames, for a loop whose steps are labels."""

import math
import typing

from codegen.templates.shared.blocks.beam import Beam, Hypotheses
from codegen.templates.shared.framework import (
    State,
    Tensor,
    Tensors,
    longest,
    top_indices,
)

# Tensors [batch, beam, ...] by name. Those of the beam itself start with a slash.
Slots = dict[str, Tensor]


def longer_key(key: Tensor, label: Tensor) -> Tensor:
    """The key of a sequence with one more label.

    It is two hashes of 31 bits, so that different sequences as good as never share one.
    """
    number = Tensors.cast(label, "int64") + 1
    high = (key // 2**31 * 1103515245 + number) % 2147483647
    low = (key % 2**31 * 1664525003 + number) % 2147483629
    return high * 2**31 + low


class FrameBeam(Beam):
    """Each slot is one label sequence, and its score combines all of its alignments.

    Alignments are kept apart by how they end, where that matters. For each ending:

        "/paths" [batch, beam, ending]: their combined score
        "/best" [batch, beam, ending]: the score of the best one
        "/starts" [batch, beam, ending, steps]: the first frame of each label on that

    The last two are there only for `first_frames`.
    After a row's frames comes one more, whose blank is the end label.
    """

    hypotheses: Hypotheses
    endings = 1
    rounds = 1  # the steps for each frame
    # In a stream, frames may have come before these, and more may follow.
    earlier_frames: Tensor | int = 0
    is_whole = True

    def __init__(
        self,
        size: Tensor | int,
        frames: Tensor,  # [batch]
        *,
        blank: int,
        merge: str = "sum",
        **options: typing.Any,  # those of `Beam`
    ) -> None:
        super().__init__(size, frames + 1, **options)
        self.blank = blank
        self.combine = Tensors.logsumexp if merge == "sum" else Tensors.max
        self.prefix_steps = 0 if self.prefix is None else longest(self.prefix[1])
        # All slots run, since any may be filled in a step.
        self.hypotheses = self.hypotheses._replace(running=self.hypotheses.lens >= 0)

    def frame(self) -> Tensor | int:
        return Tensors.at_least(self._frame(self.i), 0)

    def is_new(self, state: State) -> Tensor:
        """The hypotheses whose last label the loop's layers have not seen yet."""
        return state.prev("/is_new")

    def first_tensors(self, first_state: State) -> dict[str, Tensor]:
        steps, lens, scores, _ = self.hypotheses
        zeros = 0 * lens
        never = Tensors.as_score(zeros) - math.inf
        paths = Tensors.stack([scores] + [never] * (self.endings - 1), -1)
        own = {
            "/key": Tensors.cast(zeros, "int64"),
            "/parent_key": Tensors.cast(zeros - 1, "int64"),
            "/last": zeros - 1,
            "/paths": paths,
            "/is_new": scores > -math.inf,
        }
        if "frames" in steps:
            own["/best"] = paths
            own["/starts"] = Tensors.stack([steps["labels"]] * self.endings, 2)
        return own | first_state.next

    def choose(
        self, scores: Tensor, state: State, label_score: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """`scores` [batch, beam, classes] are those of this frame.

        Gives the new labels [batch, beam], and the state in the hypotheses' new order.
        """
        slots = state.previous | state.next | {"/lens": self.hypotheses.lens}
        slots |= {f"/steps/{name}": x for name, x in self.hypotheses.steps.items()}
        slots = self._search(slots, *self._gains(Tensors.as_score(scores), label_score))

        totals = self.combine(slots["/paths"], -1)
        is_filled = totals > -math.inf
        is_forced, forced = self._forced()
        self.grew = slots["/is_new"] = (slots["/is_new"] | is_forced) & is_filled
        has_frames = self._frame(self.i + 1) < self.take(self.max_steps)
        self.hypotheses = Hypotheses(
            steps={name: slots.pop(f"/steps/{name}") for name in self.hypotheses.steps},
            lens=Tensors.where(is_filled, slots.pop("/lens"), 0),
            scores=totals,
            running=Tensors.broadcast(has_frames, Tensors.shape(totals)),
        )
        if "frames" in self.hypotheses.steps:
            is_first = Tensors.equal(Tensors.argmax(slots["/best"], -1), 0)
            first, last = slots["/starts"][:, :, 0], slots["/starts"][:, :, -1]
            self.hypotheses.steps["frames"] = Tensors.select(is_first, first, last)
        labels = Tensors.where(is_forced, forced, Tensors.at_least(slots["/last"], 0))
        return labels, state.for_step(slots, state.running)

    def finished(self, found: Hypotheses) -> Hypotheses:
        steps, lens, scores, running = super().finished(found)
        order = top_indices(scores, self.size)
        steps = {name: Tensors.pick(x, order) for name, x in steps.items()}
        return Hypotheses(
            steps, Tensors.pick(lens, order), Tensors.pick(scores, order), running
        )

    def _search(
        self, slots: Slots, blank: Tensor, own: Tensor, emitted: Tensor
    ) -> Slots:
        """One step, from the `_gains` of its frame."""
        raise NotImplementedError

    def _frame(self, i: Tensor | int) -> Tensor | int:
        """It is negative while the prefix is fed."""
        return (i - self.prefix_steps) // self.rounds

    def _gains(
        self, scores: Tensor, label_score: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What the blank adds [batch, beam], and each label: alone, and if it is emitted.

        Outside a row's frames only the blank is possible, and the row `waits`.
        """
        classes = scores.shape[-1]
        shape = [*Tensors.shape(self.hypotheses.lens), classes]
        frame, count = self._frame(self.i), self.take(self.max_steps) - 1
        is_real = (frame < count) & (frame + 0 * count >= 0)  # [batch, 1]
        self.waits = ~is_real
        own = Tensors.where(
            is_real[..., None], Tensors.broadcast(scores, shape), -math.inf
        )
        blank = Tensors.where(is_real, own[..., self.blank], 0.0)
        emitted = own
        if label_score is not None:
            label_score = Tensors.as_score(label_score)
            if label_score.shape[-1] < classes:  # it lacks the blank
                label_score = Tensors.concat([label_score, label_score[..., :1]], -1)
            emitted = Tensors.where(is_real[..., None], own + label_score, -math.inf)
            for end_label in self.end_labels if self.is_whole else ():
                is_end = Tensors.equal(count, frame)
                blank = Tensors.where(is_end, label_score[..., end_label], blank)
        labels = Tensors.range(classes, scores)
        for other in (self.blank, *self.end_labels):
            emitted = Tensors.where(Tensors.equal(labels, other), -math.inf, emitted)
        return blank, own, emitted

    def _reorder(
        self, slots: Slots, sources: Tensor, labels: Tensor, grew: Tensor
    ) -> Slots:
        """The hypotheses at `sources` [batch, beam], with `labels` for those that `grew`."""
        new = {name: Tensors.pick(x, sources) for name, x in slots.items()}
        key, lens = new["/key"], new["/lens"] + Tensors.cast(grew, "int32")
        return new | {
            "/key": Tensors.where(grew, longer_key(key, labels), key),
            "/parent_key": Tensors.where(grew, key, new["/parent_key"]),
            "/last": Tensors.where(grew, labels, new["/last"]),
            "/lens": lens,
            "/steps/labels": self._with_last(new["/steps/labels"], labels, lens, grew),
            "/is_new": grew,
        }

    def _arriving(self, x: Tensor, origins: Tensor, gains: Tensor) -> Tensor:
        """x [batch, beam, ending] -> [batch, n, ending, route]

        A route comes from `origins` [batch, n, route], which count all endings of all
        slots. It adds `gains` [batch, n, ending, route].
        """
        return Tensors.pick(self._by_ending(x), origins)[:, :, None] + gains

    def _merge(
        self, slots: Slots, origins: Tensor, gains: Tensor, lens: Tensor, silent: int
    ) -> Slots:
        """The alignments after these routes, of which the first `silent` emit no label."""
        paths = self.combine(self._arriving(slots["/paths"], origins, gains), -1)
        if "/best" not in slots:
            return {"/paths": paths}
        single = self._arriving(slots["/best"], origins, gains)
        route = Tensors.argmax(single, -1)  # [batch, n, ending]
        frames = Tensors.pick(
            self._by_ending(slots["/starts"]), Tensors.pick_last(origins, route)
        )
        now = 0 * lens + self.frame() + self.earlier_frames
        by_ending = [
            self._with_last(
                frames[:, :, ending], now, lens, route[..., ending] >= silent
            )
            for ending in range(self.endings)
        ]
        return {
            "/paths": paths,
            "/best": Tensors.max(single, -1),
            "/starts": Tensors.stack(by_ending, 2),
        }

    def _by_ending(self, x: Tensor) -> Tensor:
        batch, beam, endings, *others = Tensors.shape(x)
        return Tensors.reshape(x, [batch, beam * endings, *others])
