"""What `targets/python` has for a framework that differs from TensorFlow."""

from functools import partial

from codegen.targets import tensorflow
from codegen.targets.python.library import Library
from codegen.targets.python.names import Vocabulary
from tests.support import load_text

REPEATED = """
dims: {model: 4}
inputs: {x: {shape: [batch, model]}}
modules:
  block: {inputs: [x], network: {output: {class: linear, from: x, out_dim: model}}}
network:
  stack: {class: block, from: x, repeat: 3}
  output: {class: block, from: stack}
"""


def test_a_hook_is_kept_though_nothing_names_it():
    package = "codegen.templates.tensorflow.blocks"
    load_text(REPEATED).render()  # locates the templates
    for hooks in [], ["frozen"]:
        source = "".join(Library(package, hooks).select("Initializer(0)"))
        assert ("def frozen(" in source) == bool(hooks)


def test_only_the_instances_of_a_repeat_are_wrapped(monkeypatch):
    monkeypatch.setattr(tensorflow, "Vocabulary", partial(Vocabulary, module_list="L"))
    source = load_text(REPEATED).render()
    assert 'self.stack = L([Block(init / "stack" / i) for i in range(3)])' in source
    assert source.count(" = L(") == 1
