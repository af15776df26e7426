"""The goldens that RETURNN can run, each small, and with the lengths of a batch."""

import codegen
from tests.helpers.paths import GOLDEN
from tests.returnn.target.comparison import Comparison, random_batch

_SPEECH = {"time": (23, 9, 16), "label_time": (4, 1, 3)}
_TEXT = {"time": (5, 2, 3), "label_time": (4, 6, 1)}
SMALL = {
    "blstm_ctc": ({"mfcc": 5, "hidden": 4, "vocab": 6}, _SPEECH),
    "conformer": (
        {"num_layers": 2, "mel": 6, "channels": 3, "model": 8, "heads": 2, "vocab": 6},
        _SPEECH,
    ),
    "transformer": (
        {"num_layers": 3, "source_vocab": 7, "vocab": 6, "model": 8, "heads": 2},
        _TEXT,
    ),
    "attention_decoder": ({"mfcc": 3, "hidden": 4, "key": 5, "vocab": 6}, _SPEECH),
    "rec_unstack": ({}, {"time": (5, 2, 3), "cue_time": (6, 2, 4)}),
    "reverse_sequence": ({}, {"time": (5, 0, 3)}),
    "lm_fusion": ({"mel": 3, "hidden": 4, "vocab": 6}, _TEXT),
}


def comparison_of(name, folder, **changes):
    params, lengths = SMALL[name]
    network = codegen.load(GOLDEN / f"{name}.yaml", params=params | changes)
    return Comparison(network, random_batch(network, lengths), folder)
