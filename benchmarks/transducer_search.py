"""PyTorch: a transducer's search with beam 8 on 8 x 100 frames, against a plain one.

The plain search takes one utterance at a time, with its hypotheses in one batch.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import codegen
from benchmarks.harness import compare, print_speed, time_call
from benchmarks.models import cases

SPEC = Path(__file__).with_name("models") / "transducer.yaml"
BEAM, BLANK, LABELS_PER_FRAME = 8, 500, 2


class Hypothesis(NamedTuple):
    labels: tuple[int, ...]
    score: float
    state: Tensor  # [2, hidden]: the predictor's `h` and `c`


class PlainSearch:
    def __init__(self, model: Any) -> None:
        self.layers = model.decoder
        lstm = model.decoder.predictor
        self.cell = nn.LSTMCell(cases.HIDDEN, cases.HIDDEN)
        self.cell.weight_ih, self.cell.weight_hh = lstm.weight, lstm.recurrent_weight
        self.cell.bias_ih = lstm.bias
        nn.init.zeros_(self.cell.bias_hh)

    def predict(self, labels: list[int], states: Tensor) -> Tensor:
        embedded = self.layers.embed(torch.tensor(labels))
        return torch.stack(self.cell(embedded, states.unbind(dim=1)), dim=1)

    def __call__(self, frames: Tensor) -> list[int]:
        (first,) = self.predict([0], torch.zeros([1, 2, cases.HIDDEN]))
        beam = [Hypothesis((), 0.0, first)]
        for frame in frames:
            beam = self.step(beam, frame)
        return list(beam[0].labels)

    def step(self, beam: list[Hypothesis], frame: Tensor) -> list[Hypothesis]:
        ended: dict[tuple[int, ...], Hypothesis] = {}
        for emitted in range(LABELS_PER_FRAME + 1):
            states = torch.stack([each.state for each in beam])
            scores = self.layers.logits(torch.tanh(frame + states[:, 0])).log_softmax(
                -1
            )
            scores += torch.tensor([each.score for each in beam])[:, None]
            for each, score in zip(beam, scores[:, BLANK].tolist(), strict=True):
                if each.labels in ended:
                    score = float(np.logaddexp(score, ended[each.labels].score))
                ended[each.labels] = each._replace(score=score)
            if emitted < LABELS_PER_FRAME:
                beam = self.extend(beam, scores[:, :BLANK], states)
        return sorted(ended.values(), key=lambda each: -each.score)[:BEAM]

    def extend(
        self, beam: list[Hypothesis], scores: Tensor, states: Tensor
    ) -> list[Hypothesis]:
        best, places = scores.flatten().topk(BEAM)
        sources, labels = (places // BLANK).tolist(), (places % BLANK).tolist()
        new = zip(
            sources,
            labels,
            best.tolist(),
            self.predict(labels, states[sources]),
            strict=True,
        )
        return [Hypothesis((*beam[i].labels, label), *rest) for i, label, *rest in new]


def main() -> None:
    torch.set_grad_enabled(False)
    module: dict[str, Any] = {"__name__": "generated"}
    exec(codegen.load(SPEC).render("torch"), module)
    model = module["Model"]().eval()
    model.decoder.logits.weight *= 8  # so that labels come, as from a trained model
    model.decoder.logits.bias[BLANK] = 10
    plain, batch = PlainSearch(model), cases.ragged("frames", 8, 100, cases.HIDDEN)

    def ours() -> list[list[int]]:
        found = model.search(**batch, beam_size=BEAM)
        best = zip(found["decoder"][:, 0], found["decoder_lens"][:, 0], strict=True)
        return [labels[:length].tolist() for labels, length in best]

    def theirs() -> list[list[int]]:
        rows = zip(batch["frames"], batch["frames_lens"], strict=True)
        return [plain(torch.tensor(frames[:length])) for frames, length in rows]

    if ours() != theirs():
        raise SystemExit("the labels differ")
    found = compare(partial(time_call, ours), partial(time_call, theirs), runs=5)
    print_speed(f"{sum(map(len, ours()))} labels", found)


if __name__ == "__main__":
    main()
