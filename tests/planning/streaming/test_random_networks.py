"""Random networks with branches of different delays, in random chunks."""

import random

import pytest
from hypothesis import given, note, seed, settings
from hypothesis import strategies as st

from codegen.planning.streaming.masks import sight_of
from tests.helpers.nets import SEED, examples
from tests.planning.streaming.feeding import (
    HEAD,
    assert_prompt,
    assert_streams,
    random_rows,
    streaming_model,
)


def keeps_length(rng, x):
    size, chunk, left = rng.randint(1, 4), rng.randint(2, 4), rng.randint(0, 2)
    padding = rng.choice(["same", "causal"])
    band = f"query - key <= {rng.randint(1, 4)} and key - query <= {left}"
    chunks = f"abs(key // {chunk} - (query + {left}) // {chunk}) <= {rng.randint(0, 1)}"
    return rng.choice(
        [
            f"{{class: conv, from: {x}, out_dim: f, size: {size}, padding: {padding}, weight_init: normal}}",
            f"pool({x}, mode=average, size={size}, stride=1, padding={padding})",
            f"{{class: self_attention, from: sin({x}), heads: 2, mask: {band}, position: rotary}}",
            f"{{class: self_attention, from: sin({x}), heads: 2, mask: {chunks}, position: relative}}",
            f"{{class: gru, from: sin({x}), out_dim: f}}",
            f"{{class: transposed_conv, from: {x}, out_dim: f, size: {size}, stride: 1, padding: {padding}}}",
            f"slice(pad({x}, padding=[{left}, 2]), start={left + 1}, stop=-1)",
            f"{x} + positional_encoding({x})",
            f'{{class: rec, axis: "dim_of({x}, axis=dynamic)", network: {{output: 0.5 * prev:output + rec_unstack({x})}}}}',
        ]
    )


def changes_length(rng, x):
    options = f"size: {rng.randint(1, 4)}, stride: {rng.randint(1, 3)}"
    options += f", padding: [{rng.randint(0, 3)}, {rng.randint(0, 3)}]"
    kind = rng.choice(["conv", "conv", "transposed_conv"])
    return f"{{class: {kind}, from: {x}, out_dim: f, {options}}}"


def random_spec(rng):
    """Stages of one length each, in which a module with three branches may repeat."""
    module = {"a": keeps_length(rng, "x"), "b": keeps_length(rng, rng.choice("xa"))}
    module |= {"c": keeps_length(rng, "x"), "output": "0.3 * (x + b + c)"}
    layers, x = {}, "x"
    for stage in range(rng.randint(1, 2)):
        layers[f"scaled{stage}"] = changes_length(rng, x) if rng.random() < 0.7 else x
        x = f"block{stage}"
        layers[x] = (
            f"{{class: block, from: scaled{stage}, repeat: {rng.randint(1, 2)}}}"
        )
    lines = ["modules:", "  block:", "    inputs: [x]", "    network:"]
    lines += [f"      {name}: {text}" for name, text in module.items()]
    lines += ["network:", *(f"  {name}: {text}" for name, text in layers.items())]
    return HEAD + "\n".join([*lines, f"outputs: {{output: {x}, first: scaled0}}"])


@pytest.mark.net
@seed(SEED)
@settings(max_examples=examples(25))
@given(st.integers(0, 2**32))
def test_in_pytorch(number):
    note(spec := random_spec(random.Random(number)))
    model = streaming_model("torch", spec)
    assert_streams(model, random_rows([31, 0, 2, 12], number), seed=number)


@pytest.mark.net
@seed(SEED)
@settings(max_examples=examples(3))
@given(st.integers(0, 2**32))
def test_in_tensorflow(number):
    note(spec := random_spec(random.Random(number)))
    assert_streams(
        streaming_model("tensorflow", spec), random_rows([17, 0, 5]), seed=number
    )


def test_a_sum_waits_only_for_its_slowest_part():
    """Chunks of 4 and a look-ahead of 2 are the slower in turn."""
    spec = HEAD + """
modules:
  block:
    inputs: [x]
    network:
      chunks: {class: self_attention, from: x, heads: 1, mask: key // 4 == query // 4}
      output: 0.5 * (x + chunks)
network:
  ahead: {class: conv, from: x, out_dim: f, size: 5, padding: same}
  blocks: {class: block, from: x, repeat: 3}
  output: ahead + blocks
"""
    model = streaming_model("torch", spec)
    assert_streams(model, random_rows([19, 3]))
    assert_prompt(model)


numbers = st.recursive(
    st.sampled_from(["query", "key", ("subtract", "key", "query")])
    | st.integers(-4, 6),
    lambda inner: st.tuples(
        st.sampled_from(["add", "subtract", "minimum", "maximum"]), inner, inner
    )
    | st.tuples(st.sampled_from(["floor_divide", "modulo"]), inner, st.integers(2, 3))
    | st.tuples(st.sampled_from(["abs", "negative"]), inner),
    max_leaves=3,
)
comparisons = st.tuples(
    st.sampled_from(["less", "greater_equal", "equal", "not_equal"]), numbers, numbers
)
OPERATIONS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
    "floor_divide": "({} // {})",
    "modulo": "({} % {})",
    "abs": "abs({})",
    "negative": "(-{})",
    "less": "({} < {})",
    "greater_equal": "({} >= {})",
    "equal": "({} == {})",
    "not_equal": "({} != {})",
    "logical_and": "({} and {})",
    "logical_or": "({} or {})",
}


def as_python(term):
    if isinstance(term, tuple):
        return OPERATIONS[term[0]].format(*map(as_python, term[1:]))
    return f"({term})"


@pytest.mark.net
@seed(SEED)
@settings(max_examples=examples(60))
@given(st.sampled_from(["logical_and", "logical_or"]), comparisons, comparisons)
def test_a_mask_is_read_as_trying_each_key_reads_it(logic, first, second):
    near = ("less", ("abs", ("subtract", "key", "query")), 9)
    mask = ("logical_and", (logic, first, second), near)
    sees, sight = eval(f"lambda query, key: {as_python(mask)}"), sight_of(mask)
    last = 0
    for query in range(150):
        keys = [
            query,
            *(k for k in range(max(query - 9, 0), query + 9) if sees(query, k)),
        ]
        last = max(last, *keys)
        assert sight.last(query) == last and sight.first(query) <= min(keys)
