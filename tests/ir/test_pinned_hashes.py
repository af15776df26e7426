"""The goldens' hashes, as literals.

Users' experiments are stored under these hashes. A literal here may change only together
with its golden's spec; if the spec is as it was, mend the code.
"""

import pytest

import codegen
from tests.helpers.paths import GOLDEN

HASHES = {
    "attention_decoder": "926152f836a6b79afa532ffe6a4b456357cb8a4fccaa091186a472602f3e972c",
    "blstm_ctc": "65bfea2af4a3043760fe180b4b7724a81c812e5b4e738ad7c44d4bffdac5ac9e",
    "conformer": "1ee1616a45710a3393562d77e448886871fb1c4029d1aed85013f1caf524d4a0",
    "if_else": "7ac2868d90ec12a8f571facee0221cfeda937b2227d6e82dac8ab12c2e7f4985",
    "lm_fusion": "f3ca491b98d91a6e0271a2f0e45b0038ac4f989c43533624f3c14f70c01cbb56",
    "rec_unstack": "e04978d1e74402ee61c22c8d048e090a9eaeb2bb58dd7707fab27414e7794d01",
    "reverse_sequence": "3a532c0d74a62f91723a210237de8647e035080bd9e5cabbcba7c7bada1bc6bb",
    "transformer": "4a8e0145062351066f71cb3cae561bb4650d938a4be9bc512205fa237f87b09d",
    "transformer_encoder": "66cec7b20211d63116e876bedf3458f1160ee187f9cc7f4625056769659cfe92",
    "transducer": "358494ea72b4f9b651c2368db4e47b8892bb12cbe704d60d2beea1bd4b3a595b",
    "transducer_step": "db10fd7787724d6f9a70057d8d78471f0d2b59144defb231e7136922607180fb",
}


@pytest.mark.parametrize("name", HASHES)
def test_the_hash_has_not_moved(name):
    assert codegen.load(GOLDEN / f"{name}.yaml").hash == HASHES[name]


def test_every_golden_is_pinned():
    assert {spec.stem for spec in GOLDEN.glob("*.yaml")} == HASHES.keys()
