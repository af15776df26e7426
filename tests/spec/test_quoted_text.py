"""Text from a spec stays text."""

import ast

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import codegen
from codegen.jobs.identity import snapshot
from codegen.jobs.rendering import load_snapshot
from tests.helpers.models import load_text
from tests.helpers.paths import FAULTS

SPEC = """
params: {width: 3, name: "007"}
inputs: {x: {shape: [batch]}}
network:
  output: {class: python, from: x, function: "a:b", kwargs: {k: %s}}
"""


def keywords(source):
    """Those of the call of the user's function."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    (call,) = (node for node in calls if ast.unparse(node.func) == "a.b")
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


def test_a_date_and_a_number_with_zeros():
    source = codegen.load(FAULTS / "kwargs_text.yaml").render()
    assert keywords(source) == {"date": "2024-01-01", "id": "007"}


@pytest.mark.parametrize(
    "written, value",
    [
        ('"mel-scale"', "mel-scale"),
        ("'1/2'", "1/2"),
        ('"true"', "true"),
        ('["1e3", 1e3]', ["1e3", 1000.0]),
        ("name", "007"),
        ('"2 * width"', 6),
        ("2 * width", 6),
        ("7", 7),
    ],
)
def test_quotes_keep_all_but_an_expression_over_params(written, value):
    found = keywords(load_text(SPEC % written).render())["k"]
    assert (list(found) if isinstance(value, list) else found) == value


@settings(max_examples=40)
@given(text=st.text("0123456789ab+-*/.:,()#é ", min_size=1, max_size=8))
def test_any_quoted_text_also_survives_a_job(tmp_path_factory, text):
    spec = SPEC % f'"{text}"'
    network = load_text(spec)
    assert keywords(network.render()) == {"k": text}
    stored = snapshot(yaml.safe_load(spec), {}, "tensorflow", False).text
    folder = tmp_path_factory.mktemp("job")
    assert load_snapshot(stored, {}, folder / "spec.yaml").hash == network.hash


def test_a_comment_that_ends_in_a_colon_is_no_code():
    source = codegen.load(FAULTS / "accented_loop.yaml").render()
    assert "décodeur" in source and ast.parse(source)
