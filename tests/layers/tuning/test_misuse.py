"""Each misuse of the later classes and options is an error at its line."""

import pytest

import codegen
from tests.helpers.models import load_text

HEAD = """\
dims: {time: dynamic, model: 4}
inputs: {x: {shape: [batch, time, model]}, audio: {shape: [batch, time]}}
modules:
  block: {inputs: [x], network: {output: {class: linear, from: x, out_dim: 3}}}
network:
  output: """
ATT = "{class: self_attention, from: x, heads: 2, %s}"
BLOCK = "{class: block, from: x, %s}"
LOOP = "{class: rec, axis: time, network: {output: %s}}"
CASES = {
    BLOCK % "lora: 8": "expected a mapping with `rank`",
    BLOCK % "lora: {paths: [output]}": "needs `rank`",
    BLOCK % "lora: {rank: 0}": "at least 1",
    BLOCK % "lora: {rank: 2, alfa: 1}": "no key `alfa`",
    BLOCK % "lora: {rank: 2, paths: [outptu]}": "did you mean `output`",
    BLOCK % "freeze: outptu": "did you mean `output`",
    BLOCK % "freeze: output.bias": "whole layers",
    BLOCK % "repeat: 2, freeze: 2..5": "no layer `2..5`",
    BLOCK % "layer_drop: 0.1": "in place of",
    BLOCK % "weight_dropout: 1": "below 1",
    "{class: layer_norm, from: x, lora: {rank: 2}}": "no matrix",
    "{class: relu, from: x, weight_noise: 0.1}": "no weights for `weight_noise`",
    "{class: relu, from: x, recompute: true}": "needs an instance",
    "{class: relu, from: x, layer_drop: 0.1}": "needs an instance",
    "{class: subnetwork, layer_drop: 0.1, network: {output: x}}": "needs `from`",
    ATT % "position: buckets": "needs `table`",
    ATT % "position: buckets, table: x": "must be [buckets, 2 heads]",
    ATT % "table: x": "needs `position: buckets`",
    ATT % "position: rotary, rotary_dim: 4": "at most 2",
    ATT % "position_dropout: 0.1": "needs `position: relative`",
    ATT % "qk_norm_epsilon: 1": "needs `qk_norm`",
    ATT % "mask: key < audio": "needs a whole number",
    ATT % "mask: key < 3 or length(x)": "needs a bool",
    ATT % "mask: key < 3 or x > 0": "a value for all",
    ATT % "mask: 4 // key > 0": "nor by a position",
    "history(x)": "only inside a loop",
    LOOP % "history(rec_unstack(x))": "cannot leave",
    LOOP % "last(history(history(rec_unstack(x))))": "do not line up",
    "stft(audio, size=8, stride=2, fft_size=4)": "at least `size`",
    "stft(audio, size=8, stride=2, convention=returnn, center=true)": "`center: false`",
    "mel_filterbank(x, out_dim=2, max_frequency=9000)": "at most 8000",
    "mel_filterbank(x, out_dim=2, fft_size=9)": "must be 6 or 7",
    "random_uniform(min=2)": "is above `max`",
    "random_normal(like=x, shape=[3])": "either `shape` or `like`",
    "{class: python_module, from: x, module: a.B}": "`package.module:name`",
}


@pytest.mark.parametrize(("layer", "words"), CASES.items())
def test_misuse(layer, words):
    with pytest.raises(codegen.SpecError) as caught:
        load_text(HEAD + layer)
    assert "spec.yaml:6:" in str(caught.value) and words in str(caught.value)


@pytest.mark.parametrize(
    "layer",
    [
        BLOCK % "lora: {rank: 2}",
        BLOCK % "weight_noise: 0.1",
        ATT % "position: learned",
        ATT % "mask: key < length(x) - 1",
        ATT % "scale: 1",
        "dropout(x, rate=0.1, per_row=false)",
    ],
)
def test_the_net_dict_refuses_what_it_lacks(layer):
    with pytest.raises(codegen.SpecError, match="the RETURNN target has no"):
        load_text(HEAD + layer).render("returnn")


def test_a_guess_is_near():
    with pytest.raises(codegen.SpecError) as caught:
        load_text(HEAD + "random_form(x) + my_norm_form(x)")
    assert "`random_uniform`" in str(caught.value) and "rms_norm" not in str(
        caught.value
    )
