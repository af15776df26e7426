"""A spec that passes the check runs, and gives the same in each mode."""

import random
import re

import numpy as np
import pytest

from codegen.layers import CLASSES
from codegen.layers.elementwise import OPERATORS
from tests.helpers import nets, random_control_flow, random_networks
from tests.targets.modes import layer_forms, random_specs
from tests.targets.modes.comparison import TORCH_MODES, check_modes, random_batch


def check_spec(spec, rng):
    print(spec)  # pytest shows it on a failure
    training = rng.random() < 0.5
    # Tracing costs the most, so a spec gets one of the two forms of each traced mode.
    modes = [
        rng.choice(["graph", *["graph with unknown shapes"] * 2]),
        rng.choice(["xla", "xla, rendered for it"]),
    ]
    # A loop that is left whole draws other random numbers, and so does PyTorch.
    if not (training and re.search("dropout|spec_augment|random_", spec)):
        modes = ["not optimized", *TORCH_MODES, *modes]
    batch = random_batch(spec, np.random.default_rng(rng.getrandbits(32)))
    check_modes(spec, batch, modes, training)


@pytest.mark.net
@pytest.mark.parametrize("number", range(nets.examples(3)))
def test_random_layers(number):
    rng = random.Random(f"layers {nets.SEED} {number}")
    check_spec(random_specs.Generator(rng).spec, rng)


@pytest.mark.net
@pytest.mark.parametrize("number", range(nets.examples(1)))
def test_random_control_flow(number):
    rng = random.Random(f"control flow {nets.SEED} {number}")
    check_spec(random_control_flow.Generator(rng).spec, rng)


@pytest.mark.net
@pytest.mark.parametrize("number", range(nets.examples(1)))
def test_random_modules(number):
    rng = random.Random(f"modules {nets.SEED} {number}")
    check_spec(random_networks.Generator(rng).modular(), rng)


def test_each_class_has_a_form():
    lists = ("EXACT", "JUMPING", "ROUNDING", "LOSSES", "NUMBERS")
    text = " ".join(form for name in lists for form in getattr(layer_forms, name))
    named = set(re.findall(r"(\w+)\(", text) + re.findall(r"class: (\w+)", text))
    operators = {op.name for op in OPERATORS.values()}
    in_blocks = {"rec", "step_index", "choice", "if", "if_else", "cond", "subnetwork"}
    # Each takes tensors of one rank only, or none.
    fixed = {"ctc", "transducer", "weight_decay", "ctc_prefix_score", "best_hypothesis"}
    assert CLASSES.keys() - named - operators - in_blocks == fixed
