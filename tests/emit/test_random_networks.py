"""Modules, subnetworks and repeats change how the code reads, not what it computes."""

import ast

import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from tests.helpers.models import build, load_text, randomize_weights
from tests.helpers.random_networks import Generator
from tests.helpers.style import assert_well_formed

generators = st.randoms(use_true_random=True).map(Generator)
PIECES = ['"""', '"', "'", "\\", "\n", "\n\n", " ", "\t", "\r", "\x0c", "\x01", "#"]
PIECES += ["{{ x }}", "é", "层", "\u2028", "Lstm(", "math.pi", "word", "w" * 90]
descriptions = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def results_of(spec, inputs):
    model = build(spec).Model()
    weights = randomize_weights(model.parameters())
    data = np.random.default_rng(0).normal(size=(2, 2, 9, 3)).astype(np.float32)
    feed = dict(zip(inputs, data, strict=True))
    return weights.keys(), model(**feed, **{f"{name}_lens": [9, 4] for name in inputs})


def check_equal_to_flat(generator):
    paths, results = results_of(generator.modular(), generator.inputs)
    flat_paths, expected = results_of(generator.flat(), generator.inputs)
    assert paths == flat_paths and results.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(results[name], expected[name], atol=1e-6)


@settings(max_examples=25)
@given(generators)
def test_the_modular_form_equals_the_flat_one(generator):
    note(generator.modular())
    check_equal_to_flat(generator)


@pytest.mark.slow
@settings(max_examples=1000)
@given(generators)
def test_the_modular_form_equals_the_flat_one_at_length(generator):
    note(generator.modular())
    check_equal_to_flat(generator)


@settings(max_examples=12)
@given(generators, descriptions)
def test_black_and_ruff_accept_the_code(generator, description):
    note(generator.modular(description))
    for target in "tensorflow", "torch":
        assert_well_formed(load_text(generator.modular(description)).render(target))


@settings(max_examples=60)
@given(descriptions)
def test_a_description_is_only_a_docstring(description):
    def module_of(text):
        spec = (
            f"description: {text}\ninputs: {{x: {{shape: []}}}}\nnetwork: {{output: x}}"
        )
        return ast.parse(load_text(spec).render())

    escaped = "".join(f"\\u{ord(character):04x}" for character in description)
    module, plain = module_of(f'"{escaped}"'), module_of("''")
    docstring = ast.get_docstring(module) or ""
    assert docstring.split() == description.split()
    assert list(map(ast.dump, module.body[bool(docstring) :])) == list(
        map(ast.dump, plain.body)
    )
