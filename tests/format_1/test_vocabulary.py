"""A released word keeps its meaning, and a later one takes none from a spec."""

from dataclasses import replace

import pytest

from codegen.layers import CLASSES
from codegen.layers.kinds import Keyword
from codegen.layers.structure import COMMON_OPTIONS
from codegen.layers.tuning import TUNING_OPTIONS
from tests.format_1.stored import released_vocabularies, vocabulary
from tests.helpers.models import load_text

RELEASES = released_vocabularies()
FIRST = RELEASES[0]
RELEASED = {key: fact for release in RELEASES for key, fact in release.items()}
HEAD = "inputs: {x: {shape: [batch, 4]}}\n"


def test_classes_options_defaults_and_keywords_are_as_released():
    """A new keyword goes in `Keyword(later=...)`, and so is a fact of its own."""
    today = vocabulary()
    assert {key: today.get(key) for key in RELEASED} == RELEASED


def test_what_came_later_cannot_break_a_spec():
    for key, fact in vocabulary().items():
        kind, name = key.split()
        owner = name.partition(".")[0]
        # A later keyword loses to a param, and a module must be included.
        if key in FIRST or kind in ("keyword", "module", "setting"):
            continue
        if kind == "class":
            assert CLASSES[name].is_later, f"declare `{name}` with `is_later=True`"
        elif kind == "option":
            assert owner != "*" or name[2:] in TUNING_OPTIONS
            is_added = key not in RELEASED and f"class {owner}" in RELEASED
            assert not (is_added and fact[0] == "required"), f"`{name}` needs a default"
        else:
            raise AssertionError(f"`{name}` would hide a param of that name")


def hash_of(expression, params="{}"):
    return load_text(f"{HEAD}params: {params}\nnetwork:\n  output: {expression}").hash


def test_a_later_class_loses_to_a_param(monkeypatch):
    assert hash_of("selu(x)", "{selu: relu}") == hash_of("selu(x)")
    monkeypatch.setitem(CLASSES, "selu", replace(CLASSES["selu"], is_later=True))
    assert (
        hash_of("selu(x)", "{selu: relu}") == hash_of("relu(x)") != hash_of("selu(x)")
    )


@pytest.mark.parametrize("section", ["params", "dims"])
@pytest.mark.parametrize("repeat", [1, 2])
@pytest.mark.parametrize(
    "option", [name for name in COMMON_OPTIONS if f"option *.{name}" not in FIRST]
)
def test_a_later_option_of_every_layer_loses_to_a_modules_own(option, repeat, section):
    spec = f"""{HEAD}modules:
      block:
        inputs: [x]
        {section}: {{NAME: 5}}
        network: {{output: {{class: linear, from: x, out_dim: NAME}}}}
network: {{output: {{class: block, from: x, repeat: {repeat}, NAME: 3}}}}"""
    own, other = (load_text(spec.replace("NAME", name)) for name in (option, "width"))
    assert own.hash == other.hash
    assert "recompute(" not in own.render()


def test_a_later_keyword_loses_to_a_param(monkeypatch):
    pool = "pool(x, axis=4, size=2, mode={})".format
    assert hash_of(pool("average"), "{average: max}") == hash_of(pool("average"))
    mode = replace(
        CLASSES["pool"].options["mode"], kind=Keyword("max", later=("average",))
    )
    monkeypatch.setitem(CLASSES["pool"].options, "mode", mode)
    assert hash_of(pool("average"), "{average: max}") == hash_of(pool("max"))
    assert hash_of(pool("average")) != hash_of(pool("max"))
