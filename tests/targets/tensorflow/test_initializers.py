"""First values of weights, and the paths and seeds that decide them."""

import numpy as np
import pytest
import tensorflow as tf

from codegen.templates.tensorflow.blocks import initializers
from codegen.templates.tensorflow.blocks.initializers import normal_init
from codegen.templates.tensorflow.blocks.parameters import Initializer

SEED = (1, 2)
KERNEL = [5, 40, 120]  # fan in 200, fan out 600


def draw(name, shape, **options):
    values = getattr(initializers, f"{name}_init")(shape, SEED, **options).numpy()
    assert (values.shape, values.dtype) == (tuple(shape), np.float32)
    return values


def test_constants():
    assert draw("zeros", [2]).tolist() == [0, 0]
    assert draw("ones", [2]).tolist() == [1, 1]
    assert draw("constant", [2], value=3).tolist() == [3, 3]


@pytest.mark.parametrize(
    "name, options, mean, stddev, reach",
    [
        ("normal", {}, 0, 1, None),
        ("normal", {"mean": 2, "stddev": 0.1}, 2, 0.1, None),
        ("truncated_normal", {"mean": 1, "stddev": 0.5}, 1, 0.44, 1),
        ("uniform", {}, 0, 0.05 / 3**0.5, 0.05),
        ("uniform", {"min": 1, "max": 3}, 2, 1 / 3**0.5, 1),
        ("glorot_uniform", {}, 0, 0.05, 0.05 * 3**0.5),
        ("variance_scaling", {"scale": 2}, 0, 0.1, 0.2 / 0.8796),
        (
            "variance_scaling",
            {"scale": 6, "mode": "fan_out", "distribution": "normal"},
            *(0, 0.1, None),
        ),
        (
            "variance_scaling",
            {"mode": "fan_avg", "distribution": "uniform"},
            *(0, 0.05, 0.05 * 3**0.5),
        ),
    ],
)
def test_distribution(name, options, mean, stddev, reach):
    values = draw(name, KERNEL, **options)
    assert values.mean() == pytest.approx(mean, abs=0.03 * stddev)
    assert values.std() == pytest.approx(stddev, rel=0.02)
    farthest = abs(values - mean).max()
    if reach is None:
        assert farthest > 3 * stddev
    else:
        assert farthest == pytest.approx(reach, rel=0.01)


@pytest.mark.parametrize("name", ["glorot_uniform", "variance_scaling"])
def test_both_fans_of_a_vector_are_its_size(name):
    assert draw(name, [10_000]).std() == pytest.approx(0.01, rel=0.03)


@pytest.mark.parametrize("shape", [[4, 4], [3, 12], [12, 3], [2, 3, 4], [4]])
def test_orthogonal(shape):
    matrix = draw("orthogonal", shape, gain=2.0).reshape(-1, shape[-1])
    singular_values = np.linalg.svd(matrix, compute_uv=False)
    np.testing.assert_allclose(singular_values, 2, rtol=1e-5)


def first_value(init, name="weight"):
    return init.weight(name, [3], normal_init).numpy().tolist()


def test_a_first_value_depends_on_seed_and_path_alone():
    crowded = Initializer(0)
    first_value(crowded / "other")
    crowded.stream()
    value = first_value(crowded / "a" / 0)
    assert value == first_value(Initializer(0) / "a.0")
    assert value != first_value(Initializer(1) / "a.0")
    assert value != first_value(Initializer(0) / "a.1")
    assert list(crowded.parameters) == ["other.weight", "a.0.weight"]


def test_one_path_is_one_weight():
    init = Initializer(0)
    weight = (init / "a").weight("weight", [3], normal_init)
    assert ((init / "b").root / "a").weight("weight", [3], normal_init) is weight


def test_freezing_holds_below_but_not_at_the_root():
    init = Initializer(0)
    frozen = (init / "a").frozen()
    first_value(frozen / "b")
    first_value(frozen.root / "c")
    init.statistic("mean", [3], normal_init)
    trainable = {path: weight.trainable for path, weight in init.parameters.items()}
    assert trainable == {"a.b.weight": False, "c.weight": True, "mean": False}


def test_a_stream_depends_on_seed_and_number_alone():
    def draws(*inits):
        return [init.stream().uniform([4]).numpy().tolist() for init in inits]

    init, reordered = Initializer(0), Initializer(0, stream_order=[1, 0])
    zero, one = draws(init / "a", init / "b")
    assert zero != one
    assert draws(reordered / "c", reordered) == [one, zero]
    assert draws(Initializer(1)) != [zero]


def test_variables_are_named_by_path_where_a_saved_model_allows_it(tmp_path):
    init, module = Initializer(0), tf.Module()
    paths = ("encoder.0", "_hidden", "größe")
    module.weights = [(init / p).weight("bias", [1], normal_init) for p in paths]
    names = [weight.name for weight in module.weights]
    assert names == ["encoder.0.bias:0", "hidden.bias:0", "Variable:0"]
    tf.saved_model.save(module, str(tmp_path))
