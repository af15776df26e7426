"""The net for the hash: near specs with equal hashes are interchangeable models."""

import random

import hypothesis
import pytest
from hypothesis import strategies as st

from codegen.layers import CLASSES
from codegen.layers.structure import COMMON_OPTIONS
from tests.helpers import nets
from tests.helpers.models import load_text
from tests.ir.hash_net import near_layers, near_networks
from tests.ir.hash_net.near_layers import edits, hash_of, spec_of, starts
from tests.ir.hash_net.observing import assert_interchangeable


def for_random_numbers(count):
    """Runs a test for each of some numbers. Shrinking a seed would tell nothing."""

    def decorate(test):
        settings = hypothesis.settings(
            max_examples=nets.examples(count),
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        given = hypothesis.given(number=st.integers(0, 2**64))
        return pytest.mark.net(hypothesis.seed(nets.SEED)(settings(given(test))))

    return decorate


@pytest.mark.parametrize("name", CLASSES)
@for_random_numbers(1)
def test_layers_that_are_one_edit_apart(name, number):
    rng = random.Random(f"{nets.SEED} {name} {number}")
    groups = near_layers.neighbourhood(name, rng, breadth=6)
    assert groups
    groups = [specs for specs in groups if specs[1:]]
    for specs in rng.sample(groups, min(3, len(groups))):
        # Equal code needs no run.
        some = rng.sample(specs, min(8, len(specs)))
        by_code = {load_text(spec).render(): spec for spec in some}
        if len(by_code) > 1:
            assert_interchangeable(by_code.values())


@for_random_numbers(20)
def test_one_network_written_in_several_ways(number):
    rng = random.Random(f"{nets.SEED} {number}")
    steps, by_hash = near_networks.random_steps(rng), {}
    for _ in range(3):
        spec = near_networks.written(steps, rng)
        by_hash.setdefault(load_text(spec).hash, []).append(spec)
    for specs in by_hash.values():
        if specs[1:]:
            assert_interchangeable(specs, optimize=rng.random() < 0.8)


def can_vary(name, option, in_loop=False):
    """Whether the net reaches two sound specs that differ in this option alone."""
    for layer in starts(name):
        specs = (spec_of(edited, layer, in_loop) for edited in edits(layer, option))
        sound = filter(hash_of, dict.fromkeys(specs))
        if next(sound, None) and next(sound, None):
            return True
    return False


@pytest.mark.parametrize("name", CLASSES)
def test_the_net_covers_every_class_and_its_options(name):
    for layer in starts(name):
        load_text(spec_of(layer, layer))
    missed = [option for option in CLASSES[name].options if not can_vary(name, option)]
    assert not missed, "add values or a start in tests/ir/hash_net/near_layers.py"


@pytest.mark.parametrize("option", COMMON_OPTIONS)
def test_the_net_covers_the_options_of_every_layer(option):
    assert can_vary("linear", option, in_loop=True) or can_vary("subnetwork", option)
