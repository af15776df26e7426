"""A value is checked as it was given, not after its conversion to a narrower dtype."""

import numpy as np
import pytest
import tensorflow as tf

from codegen import SpecError
from codegen.templates.tensorflow.blocks.search import check_beam_size
from tests.helpers.models import build, load_text

WIDE = 2**32 + 1
GOOD = {
    "n": [1],
    "big": [1],
    "label": [1],
    "x": [1.0],
    "grid": [[[1]] * 2] * 2,
    "grid_lens_0": [1],
    "grid_lens_1": [1],
}


@pytest.fixture(scope="module")
def model():
    return build("""
    dims: {v: 5, time: dynamic, other: dynamic}
    inputs:
      n: {shape: [batch], dtype: int32}
      big: {shape: [batch], dtype: int64}
      label: {shape: [batch], sparse: v}
      x: {shape: [batch]}
      grid: {shape: [time, other, batch], dtype: int32}
    network: {output: n}
    outputs:
      a: n
      b: label
      c: grid
      taken: gather(one_hot(label), position=big, axis=v)
      whole: cast(x, dtype=int32)
    """).Model()


@pytest.mark.parametrize(
    "name, value",
    [
        ("n", np.int64([3_000_000_000])),
        ("n", [-(2**31) - 1]),
        ("n", np.uint32([2**31])),
        ("n", [2**70]),
        ("big", np.uint64([2**63])),
        ("label", [WIDE]),
        ("x", np.float64([1e300])),
        ("x", [-1e300]),
        ("x", [1j]),
        ("x", ["1"]),
        ("grid", [[[WIDE], [1]], [[1], [1]]]),
        ("grid_lens_1", [WIDE]),
    ],
    ids=str,
)
def test_an_input_that_does_not_fit_is_named(model, name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        model(**GOOD | {name: value})


def test_a_graph_checks_wide_inputs_too(model):
    call = tf.function(lambda n: model(**GOOD | {"n": n}), autograph=False)
    assert call(np.int64([2**31 - 1]))["a"] == 2**31 - 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="int32 cannot hold"):
        call(np.int64([2**31]))


def test_padding_may_hold_what_does_not_fit(model):
    found = model(**GOOD | {"grid": [[[7], [WIDE]], [[WIDE], [WIDE]]]})
    assert found["c"].numpy().tolist() == [[[7, 0], [0, 0]]]


def test_a_narrower_dtype_does_not_wrap_around(model):
    assert model(**GOOD)["taken"] == 1
    found = model(**GOOD | {"big": [WIDE], "x": np.float64([np.inf])})
    assert found["taken"] == 0 and found["whole"] > 2**31 - 200


def test_a_cast_to_labels_checks_the_whole_value():
    model = build("""
    inputs: {n: {shape: [batch], dtype: int64}}
    network: {output: "cast(n, sparse=5)"}
    """).Model()
    with pytest.raises(ValueError, match="from 0 to 4"):
        model(n=[WIDE])


LOOP = """
inputs: {x: {shape: [batch]}, n: {shape: [batch], dtype: %s}}
network:
  output:
    class: rec
    end: output < 1
    max_steps: %s
    network: {output: {class: eval, expr: prev:output / 2, initial: x}}
"""
SEARCH = """
dims: {v: 3}
inputs: {x: {shape: [batch, v]}, n: {shape: [batch], dtype: %s}}
network:
  output:
    class: rec
    end: output == 0
    max_steps: 3
    network: {output: {class: choice, from: log_softmax(x), max_steps: n}}
"""


@pytest.mark.parametrize(
    "dtype, limits", [("float32", [np.inf, 1e10, np.nan]), ("int64", [WIDE])]
)
def test_max_steps_beyond_int32_is_an_error(dtype, limits):
    loop, search = build(LOOP % (dtype, "n")).Model(), build(SEARCH % dtype).Model()
    assert loop(x=[64.0] * 2, n=[2, -(2**40)])["output_lens"].numpy().tolist() == [2, 0]
    for limit in limits:
        with pytest.raises(ValueError, match="output: max_steps must be a number"):
            loop(x=[64.0], n=[limit])
        with pytest.raises(ValueError, match="output: max_steps must be a number"):
            search.search(x=[[0.0] * 3], n=[limit], beam_size=1)


@pytest.mark.parametrize("limit", ["inf", "1e10", "3000000000"])
def test_such_a_number_in_the_spec_is_a_mistake(limit):
    with pytest.raises(SpecError, match="does not fit into int32"):
        load_text(LOOP % ("int32", limit))


@pytest.mark.parametrize("size", [0, 2.5, WIDE, np.inf, np.nan])
@pytest.mark.parametrize("convert", [np.array, tf.constant])
def test_a_beam_size_is_checked_as_given(size, convert):
    with pytest.raises(ValueError, match="beam_size must be at least 1"):
        check_beam_size(convert(size))
