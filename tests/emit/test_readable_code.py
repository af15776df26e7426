"""Details of the generated code that its readers stumbled over."""

import black

from codegen.pycode.names import Names
from tests.helpers.models import load_text

HEAD = """
dims: {time: dynamic, u: dynamic, mel: 8, vocab: 5}
inputs:
  data: {shape: [batch, time, mel]}
  labels: {shape: [batch, u], sparse: vocab}
"""
VGG = """
modules:
  vgg:
    inputs: [x]
    dims: {ch: null}
    network:
      c: {class: conv, from: x, out_dim: ch, size: 3, axes: [time, mel], padding: same}
      small: pool(c, mode=max, size=2, axes=[time, mel])
      output: dropout(small, rate=0.1)
network:
  first: {class: vgg, from: "expand(data, dim=1)", ch: 2}
  output: {class: vgg, from: first, ch: 3}
"""


def rendered(text):
    source = load_text(HEAD + text).render()
    assert black.format_str(source, mode=black.Mode()) == source
    return source.partition("class Initializer")[0]


def test_a_module_with_two_static_dims():
    source = rendered(VGG)
    assert "x [batch, time, mel, in] -> [batch, small.time, small.mel, ch]" in source
    assert "padding=[(1, 1), (1, 1)]" in source
    assert "self.output_dropout = Dropout(" in source


def test_an_input_is_zeroed_once():
    source = rendered("""
network:
  own: {class: python, from: data, function: "mine:f"}
  output: {class: conv, from: data, out_dim: 2, size: 3}
outputs: [own, output]
""")
    assert source.count("zero_padding(data") == 1


def test_positions_are_broadcast_only_where_no_operator_does_it():
    network = "network: {positions: positional_encoding(data), output: %s}"
    assert "broadcast_to" not in rendered(network % "data + positions")
    assert "broadcast_to" in rendered(network % "2 * positions")
    assert "broadcast_to" in rendered(network % "positions + positions")


def test_a_scale_does_not_get_a_line_of_its_own():
    for name in ("c" * length for length in range(1, 14)):
        source = rendered(f"""
network: {{output: {{class: linear, from: data, out_dim: vocab + 1}}}}
losses: {{{name}: {{class: ctc, from: output, target: labels, scale: 0.7}}}}
""")
        assert ".scaled(0.7)" in source


def test_a_name_that_is_taken_is_numbered_from_2():
    names = Names({"max"})
    taken = [names.take(wish) for wish in ("x", "x", "x", "max", "max", "l")]
    assert taken == ["x", "x_2", "x_3", "max_", "max_2", "layer_l"]


def test_autograph_stays_on_only_for_a_function_of_the_user():
    network = "network: {output: {class: %s, from: data}}"
    assert "do_not_convert" in rendered(network % "tanh")
    assert "do_not_convert" not in rendered(network % 'python, function: "mine:f"')
