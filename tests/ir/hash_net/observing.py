"""All that equal hashes promise to be equal, as one model shows it."""

import inspect
import itertools

import numpy as np
import pytest

from tests.helpers.models import build

HEAD = {
    "dims": {"time": "dynamic", "other": "dynamic", "f": 4, "g": 4, "one": 1},
    "inputs": {
        "x": {"shape": ["batch", "time", "f"]},
        "y": {"shape": ["batch", "other", "f"]},
        "square": {"shape": ["batch", "time", "f", "g"]},
        "v": {"shape": ["batch", "f"]},
        "w": {"shape": ["batch", "f"]},
        "labels": {"shape": ["batch", "time"], "sparse": "f"},
        "n": {"shape": ["batch"], "dtype": "int32"},
        "flag": {"shape": [], "dtype": "bool"},
    },
}
_rng = np.random.default_rng(0)
_TIME, _OTHER = np.int32([4, 2, 3]), np.int32([2, 3, 1])
INPUTS = {
    "x": _rng.standard_normal((3, 4, 4), np.float32),
    "y": _rng.standard_normal((3, 3, 4), np.float32),
    "square": _rng.standard_normal((3, 4, 4, 4), np.float32),
    "v": _rng.standard_normal((3, 4), np.float32),
    "w": _rng.standard_normal((3, 4), np.float32),
    "labels": _rng.integers(0, 3, (3, 4), np.int32),
    "n": np.int32([2**24 + 1, 2, 2**24]),  # float32 cannot tell two of these apart
    "flag": np.True_,
    "y_lens": _OTHER,
    **dict.fromkeys(["x_lens", "square_lens", "labels_lens"], _TIME),
    "beam_size": 2,
}
NOISE = f"{__name__}:noise"
_calls = [itertools.count()]


def noise(x, *others, **keywords):
    """Shows how many calls came before it, and all that it was given."""
    import tensorflow as tf

    seen = repr([[other.dtype for other in (x, *others)], keywords]).encode()
    return x + tf.cast(next(_calls[0]) + sum(seen) % 7, x.dtype)


def observe(spec, **render_options):
    """Names, first weights, the results of each method and the weights after each."""
    import tensorflow as tf

    _calls[0] = itertools.count()
    model, seen = build(spec, **render_options).Model(seed=3), {}
    weights = model.parameters()
    for path, weight in weights.items():
        seen[f"first {path}, trainable: {weight.trainable}"] = weight.numpy()
    rng = np.random.default_rng(1)
    for _, weight in sorted(weights.items()):  # a zero bias would hide much
        weight.assign_add(rng.uniform(0, 0.3, weight.shape).astype(np.float32))
    for name, training in itertools.product(
        ("__call__", "losses", "search"), (False, True)
    ):
        if not hasattr(model, name):
            continue
        method, given = getattr(model, name), INPUTS | {"training": training}
        arguments = {key: given[key] for key in inspect.signature(method).parameters}
        call = f"{name}({', '.join(arguments)}), training: {training}"
        try:
            results = method(**arguments)
        except tf.errors.InvalidArgumentError:  # such as a label out of range
            results = {"refused": True}
        for key, result in results.items():
            for place, part in enumerate(tf.nest.flatten(result)):
                seen[f"{key} {place} of {call}"] = np.array(part)
        seen |= {f"{path} after {call}": w.numpy() for path, w in weights.items()}
    return seen


def assert_interchangeable(specs, **render_options):
    first, *others = specs
    try:
        expected = observe(first, **render_options)
    except ValueError as error:
        # An edit may declare a dtype that the function does not give. Then all must fail.
        assert f"{NOISE} must return" in str(error)
        for other in others:
            with pytest.raises(ValueError, match="must return"):
                observe(other, **render_options)
        return
    for other in others:
        found, both = observe(other, **render_options), f"\n{first}\n{other}"
        assert found.keys() == expected.keys(), both
        for key, x in expected.items():
            y = found[key]
            assert (x.dtype, x.shape) == (y.dtype, y.shape), key + both
            if x.dtype.kind != "f" or key.startswith("first "):
                np.testing.assert_array_equal(y, x, key + both)
                continue
            np.testing.assert_allclose(y, x, 1e-4, 1e-4, err_msg=key + both)
            zeros = (x == 0) & (y == 0)
            assert (np.signbit(x) == np.signbit(y))[zeros].all(), key + both
