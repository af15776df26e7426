"""What a dialect can change, and what a table of lowerers refuses."""

from dataclasses import replace

import pytest

import codegen
from codegen.layers import CLASSES
from codegen.lowering.dialect import ModuleTree
from codegen.lowering.table import Table
from codegen.targets import tensorflow, torch
from tests.helpers.models import load_text

REPEATED = """
dims: {model: 4}
inputs: {x: {shape: [batch, model]}}
modules:
  block: {inputs: [x], network: {output: {class: linear, from: x, out_dim: model}}}
network:
  stack: {class: block, from: x, repeat: 3}
  output: {class: block, from: stack}
"""


def rendered(monkeypatch, spec=REPEATED, **changes):
    monkeypatch.setattr(tensorflow, "DIALECT", replace(tensorflow.DIALECT, **changes))
    return load_text(spec).render()


@pytest.mark.parametrize("hooks", [set(), {"frozen"}])
def test_a_hook_is_kept_though_nothing_names_it(monkeypatch, hooks):
    source = rendered(monkeypatch, hooks=frozenset(hooks))
    assert ("def frozen(" in source) == bool(hooks)


def test_only_the_instances_of_a_repeat_are_wrapped(monkeypatch):
    source = rendered(monkeypatch, module_tree=ModuleTree(str, "C", "L"))
    assert 'self.stack = L([Block(init / "stack" / i) for i in range(3)])' in source
    assert source.count(" = L(") == 1


def test_an_option_that_its_lowerer_does_not_heed_is_refused(monkeypatch):
    table = Table("TensorFlow", tensorflow.LOWERERS)
    table.lowers("linear", options="out_dim")(table.support["linear"].lower)
    assert "Linear(" in rendered(monkeypatch, lowerers=table)
    spec = REPEATED.replace("out_dim: model", "out_dim: model, bias: false")
    with pytest.raises(codegen.SpecError, match="5:.* has no `linear` with `bias`"):
        rendered(monkeypatch, spec, lowerers=table)


@pytest.mark.parametrize("target", [tensorflow, torch], ids=["tensorflow", "torch"])
def test_a_framework_has_every_class_with_every_option(target):
    support = target.LOWERERS.support
    assert CLASSES.keys() - support.keys() == {"copy", "eval", "subnetwork"}
    for name in CLASSES.keys() & support.keys():
        assert support[name].lacking(CLASSES[name]) == [], name
        assert support[name].options <= CLASSES[name].options.keys() | {"default"}, name
