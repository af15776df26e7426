"""Searches in which each frame is one class."""

import math

from codegen.templates.shared.blocks.beam import best_extensions
from codegen.templates.shared.blocks.frame_beam import FrameBeam, Slots, longer_key
from codegen.templates.shared.framework import Tensor, Tensors, top_indices


class MonotonicBeam(FrameBeam):
    """Each frame is the blank or one label. An alignment ends in the one or the other."""

    endings = 2
    collapses = False  # whether a label that is repeated counts once

    def _search(
        self, slots: Slots, blank: Tensor, own: Tensor, emitted: Tensor
    ) -> Slots:
        sources, labels, grew, parents, gain = self._candidates(slots, emitted)

        # The routes are from the two endings of the slot itself, then of its parent.
        never = Tensors.as_score(0 * labels) - math.inf
        stay = Tensors.where(grew, never, Tensors.pick(blank, sources))
        repeat = never
        after_label = gain
        if self.collapses:
            again = Tensors.pick_last(
                own, Tensors.at_least(slots["/last"], 0)[..., None]
            )
            repeat = Tensors.where(grew, never, Tensors.pick(again[..., 0], sources))
            is_same = Tensors.equal(labels, Tensors.pick(slots["/last"], parents))
            after_label = Tensors.where(is_same, never, gain)
        # While a row waits, each alignment keeps its ending.
        repeat = Tensors.where(self.waits, stay, repeat)
        blank_after_label = Tensors.where(self.waits, never, stay)
        origins = Tensors.stack(
            [2 * sources, 2 * sources + 1, 2 * parents, 2 * parents + 1], -1
        )
        to_blank = Tensors.stack([stay, blank_after_label, never, never], -1)
        to_label = Tensors.stack([never, repeat, gain, after_label], -1)
        gains = Tensors.stack([to_blank, to_label], 2)

        paths = self.combine(self._arriving(slots["/paths"], origins, gains), -1)
        kept = top_indices(self.combine(paths, -1), self.size)
        sources, labels, grew, origins, gains = (
            Tensors.pick(x, kept) for x in (sources, labels, grew, origins, gains)
        )
        new = self._reorder(slots, sources, labels, grew)
        return new | self._merge(slots, origins, gains, new["/lens"], silent=2)

    def _candidates(self, slots: Slots, emitted: Tensor) -> list[Tensor]:
        """Each slot's own sequence, then the best of the longer ones that no slot has.

        For each: its slot, its last label, whether that is new, the slot that has it
        without that label, and what the label adds there. All are [batch, 3 * beam].
        """
        key, last, paths = slots["/key"], slots["/last"], slots["/paths"]
        total = self.combine(paths, -1)
        is_filled = total > -math.inf

        def find(keys: Tensor) -> Tensor:
            return Tensors.equal(keys[..., None], key[:, None]) & is_filled[:, None]

        def gain_of(parents: Tensor, labels: Tensor, is_possible: Tensor) -> Tensor:
            batch, beam, classes = Tensors.shape(emitted)
            flat = Tensors.reshape(emitted, [batch, beam * classes])
            gain = Tensors.pick(flat, parents * classes + labels)
            return Tensors.where(is_possible, gain, -math.inf)

        is_parent = find(slots["/parent_key"])
        parents, labels = Tensors.argmax(is_parent, -1), Tensors.at_least(last, 0)
        gain = gain_of(parents, labels, Tensors.any(is_parent, -1) & is_filled)
        places = 0 * last + Tensors.range(self.size, last)
        own = places, labels, places < 0, parents, gain

        start = total[..., None]
        if self.collapses:  # the same label again needs a blank before it
            is_last = Tensors.equal(
                Tensors.range(emitted.shape[-1], last), last[..., None]
            )
            start = Tensors.where(is_last, paths[..., :1], start)
        # At most half of these are in the beam already.
        parents, labels, _ = best_extensions(start + emitted, 2 * self.size)
        is_known = Tensors.any(find(longer_key(Tensors.pick(key, parents), labels)), -1)
        longer = (
            parents,
            labels,
            parents >= 0,
            parents,
            gain_of(parents, labels, ~is_known),
        )
        return [Tensors.concat(list(pair), 1) for pair in zip(own, longer, strict=True)]


class CtcBeam(MonotonicBeam):
    """Each frame is the blank or a label, and a label that is repeated counts once."""

    collapses = True
