"""`class: python`: its keyword arguments, and the check of what it returns."""

import numpy as np
import pytest

from tests.helpers.models import build, in_mode, load_text

SPEC = """
params: {factor: 3}
dims: {time: dynamic, mel: 2}
inputs: {x: {shape: [batch, time, mel]}}
modules:
  own:
    inputs: [x]
    params: {amount: 1}
    network:
      output: {class: python, from: x, function: "%s", kwargs: %s}
network:
  first: {class: own, from: x}
  output: {class: own, from: first, amount: factor}
"""
X = np.ones((1, 4, 2), np.float32)
calls = []


def record(x, **keywords):
    calls.append(keywords)
    return x


def nothing(x):
    pass


def halved(x):
    return x[:, ::2]


def spec(function, kwargs="{}"):
    return SPEC % (f"{__name__}:{function}", kwargs)


def test_keyword_arguments_arrive_as_constants():
    kwargs = """{n: amount, function: [mel, 1.0, null], on: true, mode: reflect,
                 code: "'tf.tanh(exit())'"}"""
    calls.clear()
    build(spec("record", kwargs)).Model()(x=X, x_lens=[4])
    same = {"function": [2, 1.0, None], "on": True, "mode": "reflect"}
    assert calls == [{"n": n, "code": "tf.tanh(exit())", **same} for n in (1, 3)]


def test_the_hash_holds_the_values_and_their_types_but_not_their_order():
    def hashes(*texts):
        return {load_text(spec("record", text)).hash for text in texts}

    different = ["{}", "{b: 1}", *(f"{{a: {v}}}" for v in ("1", "1.0", "true", "[1]"))]
    assert len(hashes(*different)) == len(different)
    assert len(hashes("{a: 3, b: 2}", "{b: mel, a: factor}", '"dict(a=3, b=2)"')) == 1
    assert len(hashes("{}", "null")) == 1


@pytest.mark.parametrize(
    "function, found", [("nothing", "None"), ("halved", "float32 [1, 2, 2]")]
)
def test_a_wrong_result_names_the_function_and_both_shapes(function, found):
    with pytest.raises(ValueError) as caught:
        build(spec(function)).Model()(x=X, x_lens=[4])
    expected = f"{__name__}:{function} must return float32 [1, 4, 2], not {found}"
    assert str(caught.value) == expected


def test_a_wrong_size_is_found_when_a_graph_runs():
    import tensorflow as tf

    model = build(spec("halved")).Model()
    signature = [tf.TensorSpec([None, None, 2]), tf.TensorSpec([None], tf.int32)]
    run = in_mode("graph", lambda x, lens: model(x=x, x_lens=lens), signature)
    message = r"halved must return the shape.*1 4 2.*not.*1 2 2"
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        run(X, [4])
