"""A search in which a frame may have several labels."""

import math
import typing

from codegen.templates.shared.blocks.beam import best_extensions
from codegen.templates.shared.blocks.frame_beam import FrameBeam, Slots
from codegen.templates.shared.framework import State, Tensor, Tensors, top_indices


class TransducerBeam(FrameBeam):
    """A frame has some labels, and then the blank. Each round adds one label.

    The hypotheses of each round wait in a pool, with the blank, for the frame's end.
    """

    def __init__(
        self,
        size: Tensor | int,
        frames: Tensor,
        *,
        max_labels_per_frame: int,
        **options: typing.Any,
    ) -> None:
        super().__init__(size, frames, **options)
        self.rounds = max_labels_per_frame + 1

    def first_tensors(self, first_state: State) -> dict[str, Tensor]:
        tensors = super().first_tensors(first_state)
        slots = tensors | {"/lens": self.hypotheses.lens}
        slots |= {f"/steps/{name}": x for name, x in self.hypotheses.steps.items()}
        return tensors | self._as_pool([self._emptied(slots)] * (self.rounds - 1))

    def _search(
        self, slots: Slots, blank: Tensor, own: Tensor, emitted: Tensor
    ) -> Slots:
        active = {name: x for name, x in slots.items() if not name.startswith("/pool")}
        pool = [
            {name: slots[f"/pool{number}/{name}"] for name in active}
            for number in range(self.rounds - 1)
        ]
        scores = (name for name in ("/paths", "/best") if name in active)
        pool.append(active | {name: active[name] + blank[..., None] for name in scores})

        def next_round() -> Slots:
            return self._add_labels(active, emitted) | self._as_pool(pool[1:])

        def next_frame() -> Slots:
            return self._best_of(pool) | self._as_pool(
                list(map(self._emptied, pool[1:]))
            )

        now = self._frame(self.i)
        is_last = (now < 0) | (now < self._frame(self.i + 1))
        found: Slots = Tensors.either(is_last, next_frame, next_round)
        return found

    def _add_labels(self, slots: Slots, emitted: Tensor) -> Slots:
        sources, labels, _ = best_extensions(slots["/paths"] + emitted, self.size)
        gain = Tensors.pick_last(Tensors.pick(emitted, sources), labels[..., None])
        new = self._reorder(slots, sources, labels, grew=sources >= 0)
        return new | self._merge(
            slots, sources[..., None], gain[..., None], new["/lens"], silent=0
        )

    def _best_of(self, pool: list[Slots]) -> Slots:
        """Merges equal sequences, of which each round has at most one, and prunes."""
        slots = {}
        for name, newest in pool[-1].items():
            # What grows has grown most in the last round. A layer's state does at its front.
            sizes, in_front = Tensors.shape(newest)[2:], not name.startswith("/")
            if not in_front:
                for earlier in pool[:-1]:
                    sizes = Tensors.shape(Tensors.padded(earlier[name], sizes))[2:]
            parts = [Tensors.padded(each[name], sizes, in_front) for each in pool]
            slots[name] = Tensors.concat(parts, 1)

        key, is_filled = slots["/key"], slots["/paths"][..., 0] > -math.inf
        batch, count = Tensors.shape(key)
        is_same = Tensors.equal(key[..., None], key[:, None]) & is_filled[:, None]
        places = Tensors.range(count, key)
        is_first = Tensors.equal(Tensors.argmax(is_same, -1), places) & is_filled
        is_same = Tensors.reshape(is_same, [batch, count, self.rounds, self.size])
        origins = Tensors.argmax(is_same, -1) + self.size * Tensors.range(
            self.rounds, key
        )
        is_route = Tensors.any(is_same, -1) & is_first[..., None]
        gains = Tensors.where(is_route, Tensors.as_score(0 * origins), -math.inf)[
            :, :, None
        ]

        totals = self.combine(self._arriving(slots["/paths"], origins, gains), -1)
        kept = top_indices(totals[..., 0], self.size)
        new = self._reorder(slots, kept, labels=0 * kept, grew=kept < 0)
        origins, gains = Tensors.pick(origins, kept), Tensors.pick(gains, kept)
        return new | self._merge(
            slots, origins, gains, new["/lens"], silent=self.rounds
        )

    def _emptied(self, slots: Slots) -> Slots:
        return slots | {
            "/paths": Tensors.zeros(Tensors.shape(slots["/paths"]), slots["/paths"])
            - math.inf
        }

    def _as_pool(self, rounds: list[Slots]) -> Slots:
        return {
            f"/pool{number}/{name}": x
            for number, slots in enumerate(rounds)
            for name, x in slots.items()
        }
