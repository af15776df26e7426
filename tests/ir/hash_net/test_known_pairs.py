"""Pairs of specs that look alike to the hash, each with the value that is right."""

import numpy as np
import pytest

import codegen
from tests.helpers.models import build, load_text
from tests.helpers.paths import FAULTS
from tests.ir.hash_net.observing import NOISE

RELEASED = {
    "hash_key_bias": "1d6728ff39b282302e6e137384cfd0ede47cb601d7a66eebc142d079dcde2c6b",
    "hash_int_float": "ed7c684fab3202d1b20da0e05a4fb42c2cb06bf1f525a336676e829959da3502",
    "hash_python_twice": "e10b32a57697ee3ca78cb1f3fd0af9dd74342647ca00a5435533bfb27a5d3672",
    "hash_statistics_flat": "61aca51f0c12b6c2c96544bbb40469040546d28da371e20c04983b7cfae5e6f7",
    "shared_forget_bias": "202ac5c843f280044da1465b64dd790256f2bbc0247cb734d874c918a29360de",
}


def hash_of(name, **params):
    return codegen.load(FAULTS / f"{name}.yaml", params).hash


def test_the_initialiser_of_a_lone_key_bias_is_hashed():
    assert hash_of("hash_key_bias", init="zeros") == RELEASED["hash_key_bias"]
    assert hash_of("hash_key_bias", init="ones") != RELEASED["hash_key_bias"]


@pytest.mark.parametrize("k", [2**24, 2.0**24])
def test_a_whole_float_compares_as_an_integer(k):
    assert hash_of("hash_int_float", k=k) == RELEASED["hash_int_float"]
    model = build(FAULTS / "hash_int_float.yaml", {"k": k}).Model()
    assert model(n=[2**24 + 1, 2**24])["output"].numpy().tolist() == [True, False]


def test_equal_python_layers_are_one_call_unless_their_versions_differ():
    assert hash_of("hash_python_twice") == RELEASED["hash_python_twice"]
    spec = (FAULTS / "hash_python_twice.yaml").read_text().replace("noise:add", NOISE)
    assert build(spec).Model()(x=[1.0])["output"] == 0
    apart = spec.replace("b: {", "b: {version: 2, ")
    assert load_text(apart).hash != load_text(spec).hash
    assert build(apart).Model()(x=[1.0])["output"] == -1


@pytest.mark.parametrize("name", ["hash_statistics_flat", "hash_statistics_nested"])
def test_shared_statistics_are_updated_in_canonical_order(name):
    assert hash_of(name) == RELEASED["hash_statistics_flat"]
    model = build(FAULTS / f"{name}.yaml").Model()
    model(x=[[0.0]], y=[[8.0]], training=True)
    (mean,) = (w for path, w in model.parameters().items() if path.endswith("mean"))
    assert mean == 2  # halfway to 8, then halfway to 0


def test_the_owner_initialises_a_shared_forget_bias():
    assert hash_of("shared_forget_bias") == RELEASED["shared_forget_bias"]
    weights = build(FAULTS / "shared_forget_bias.yaml").Model().parameters()
    np.testing.assert_array_equal(weights["output.bias"], [0, 0, 1, 1, 0, 0, 0, 0])
