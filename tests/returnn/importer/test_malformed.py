"""A net dict has no schema. Whatever it holds, the answer is a message about a layer."""

import json

import pytest

from tests.returnn.importer.case import formula, layer, linear
from tests.returnn.importer.importing import errors_of, warnings_of
from tests.returnn.importer.layer_cases import conv, pool, scored

MALFORMED = [
    (conv(size="wide"), "`filter_size` must be a list"),
    (conv(strides=[1, 1]), "so [1, 1] does not fit"),
    (conv(padding={}), "`padding` must be a text"),
    (conv(input_expand_dims=10**9), "up to 8"),
    (pool(mode=3), "`mode` must be a text"),
    (linear(out_type=[4]), "`out_type` must be a mapping"),
    (linear(reuse_params={"map": 1}), "`reuse_params` must be"),
    (layer("dot"), "must name 2, not 1"),
    (layer("combine", [], kind="add"), "it has no input"),
    (layer("compare"), "needs two sources"),
    (layer("concat"), "(layer, axis) pairs"),
    (layer("constant", [], value=1e400, dtype="int32"), "is no whole number"),
    (layer("range", [], limit=3, delta=0), "give no end"),
    (layer("reduce", mode="sum", axes="static:x"), "`x` must be a whole number"),
    (layer("pad", axes="T", padding=[[1, 1], [2, 2]]), "a pair for each"),
    (layer("transpose", perm=[1, 1]), "names an axis twice"),
    (layer("math_norm", p=0, axes="F"), "`p` must be a positive number"),
    (layer("activation", activation="relu", opts={"a": 1}), "its call of `relu`"),
    (layer("rec", unit="lstm", n_out=2, initial_state=[0]), "`initial_state` must"),
    (formula("source(1)"), "no `source(1)`"),
    (formula("source(0) + 'a'"), "neither a tensor nor a number"),
    (formula("tf.add(source(0))"), "its call of `add`"),
    (formula("safe_log(source(0), eps=0)"), "`eps` must be a positive number"),
    (formula("float('x')"), "`x` is no number"),
    (formula("\0"), "cannot read"),
    (formula("-" * 200 + "source(0)"), "limit of 100"),
]


@pytest.mark.parametrize("definition, words", MALFORMED, ids=[x for _, x in MALFORMED])
def test_it_is_refused(definition, words, tmp_path):
    (message,) = errors_of(tmp_path, {"output": definition})
    assert message.startswith("cannot import `output`: ") and words in message


@pytest.mark.parametrize(
    "definition, words",
    [
        (scored(loss_opts={"label_smoothing": 1}), "from 0 to below 1"),
        (scored(loss_opts={"scale": "half"}), "`scale` must be a number"),
        (linear(bias_init={"class": "constant", "value": []}), "cannot be read"),
        (linear(bias_init="random_normal(1, 2, 3)"), "cannot be read"),
    ],
)
def test_what_only_training_needs_is_dropped(definition, words, tmp_path):
    (message,) = warnings_of(tmp_path, {"output": definition})
    assert words in message


@pytest.mark.parametrize(
    "data, words",
    [
        ({"shape": [1] * 2000}, "limit of 32 axes"),
        ({"dim": 4, "batch_dim_axis": 10**30}, "`batch_dim_axis` must be"),
    ],
)
def test_a_malformed_input_is_refused(data, words, tmp_path):
    (message,) = errors_of(tmp_path, {"output": linear()}, inputs={"data": data})
    assert words in message


def test_nesting_has_a_limit(tmp_path):
    deep = json.loads("[" * 500 + "]" * 500)
    (message,) = errors_of(tmp_path, {"output": linear(deep)})
    assert "limit of 64 levels" in message
