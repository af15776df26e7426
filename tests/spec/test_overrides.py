"""Values from `--set` and from the library's caller."""

from __future__ import annotations

import math

import numpy as np
import pytest

from codegen.spec.syntax import Constant, Operation
from tests.spec.spec_helpers import NETWORK, parse, refusal, show

_SPEC = NETWORK + "params: {rate: 0.1}\ndims: {model: 8}\n"


@pytest.mark.parametrize(
    ("given", "tree"),
    [
        (3, "3"),
        (0.5, "0.5"),
        (True, "True"),
        (None, "None"),
        (np.int64(3), "3"),
        (np.float32(0.5), "0.5"),
        (np.float64(0.5), "0.5"),
        ([1, (2, "model")], "[1, [2, model]]"),
        ("1e-3", "0.001"),
        ("no", "no"),
        ("[3,3]", "[3, 3]"),
        ("4 * model", "(4 * model)"),
        ("some text", "<some text>"),
    ],
)
def test_value(given: object, tree: str) -> None:
    assert show(parse(_SPEC, {"rate": given}).params["rate"].value) == tree


def test_an_int_subclass_is_kept() -> None:
    class Size(int):
        pass

    size = Size(4)
    constant = parse(_SPEC, {"model": size}).dims["model"].value
    assert isinstance(constant, Constant) and constant.value is size


def test_a_text_is_its_own_source() -> None:
    product = parse(_SPEC, {"model": "4 * ff"}).dims["model"].value
    assert isinstance(product, Operation)
    position = product.operands[1].position
    assert str(position) == "--set model:1:5"
    assert position.excerpt() == ["  4 * ff", "      ^"]


def test_an_override_does_not_stay_in_the_cache() -> None:
    parse(_SPEC, {"model": 4})
    assert show(parse(_SPEC).dims["model"].value) == "8"


def test_an_unknown_name() -> None:
    assert refusal(_SPEC, {"modle": 4}).hint == "did you mean `model`?"
    assert refusal(_SPEC, {"zzz": 4}).hint == "it has `model`, `rate`"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (math.nan, "found NaN"),
        ({1}, "found `set`"),
        ("[3,", "invalid YAML"),
        ("[f(a, b)]", "quote it"),
        ("\udcff", "not readable"),
    ],
    ids=ascii,
)
def test_a_bad_value(given: object, said: str) -> None:
    text = str(refusal(_SPEC, {"rate": given}))
    assert text.startswith("--set rate:") and said in text


def test_a_list_that_holds_itself() -> None:
    endless: list[object] = []
    endless.append(endless)
    assert "limit" in refusal(_SPEC, {"rate": endless}).message
