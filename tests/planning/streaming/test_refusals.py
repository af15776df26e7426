"""What cannot stream is an error at its line, which says why."""

import pytest

import codegen
from tests.helpers.models import load_text
from tests.planning.streaming.feeding import HEAD
from tests.planning.streaming.test_layers import ATT, LOOP

CASES = {
    "{class: lstm, from: x, out_dim: 2, direction: -1}": "runs backwards",
    "cumsum(x, reverse=true)": "sums backwards",
    "reverse_sequence(x)": "may need all of `time`",
    "softmax(x, axis=time)": "may need all of `time`",
    "{class: group_norm, from: x, groups: 2}": "may need all of `time`",
    "x - mean(x, axis=time)": "needs the whole sequence",
    "x / length(x)": "needs the whole sequence",
    "concat(x, x, axis=time)": "may need all",
    "resize(slice(x, stop=-2), to=time)": r"padding: \[0, 2\]",
    "resize(slice(x, step=2), to=time)": "do not grow at one rate",
    "slice(x, start=-3)": "only the end",
    "dot(x, copy_dim(x, axis=time))": "pairs each frame",
    "{class: python, from: x, function: 'torch:relu'}": "how far its code looks",
    "{class: cross_attention, from: x, memory: x, heads: 1}": "may need all",
    "pool(expand(x, dim=other), mode=max, size=2, axis=time)": "whose size varies",
    ATT % "position: relative": "any number of frames ahead",
    ATT % "mask: key >= query - 3": "any number of frames ahead",
    ATT % "mask: key <= 2 * query": "any number of frames ahead",
    ATT % "mask: key % 2 == query % 2": "any number of frames ahead",
    ATT % "mask: key <= query + length(context)": "reads a tensor",
    ATT % "mask: key % 2 == 0 and key % 2 == 1": "too intricate",
    LOOP
    % 'output: "rec_unstack(x) + mean(x * prev:output, axis=time)"': "would need all",
    LOOP % "output: rec_unstack(x) + last(history(prev:output))": "no `history`",
    LOOP
    % 'output: "rec_unstack(x) + rec_unstack(context, axis=other, fill=0)"': "which is not `time`",
    "{class: rec, axis: time, direction: -1, network: {output: rec_unstack(x)}}": "backwards",
    '{class: if, cond: "reduce_sum(speaker) > 0", then: {output: x}}': "cannot drop rows",
    '{class: if, cond: "reduce_sum(speaker) > 0", then: {output: cumsum(x)}, default: x}': "inside a branch",
}


@pytest.mark.parametrize(("layer", "words"), CASES.items())
def test_a_layer(layer, words):
    network = load_text(f"{HEAD}network:\n  output: {layer}")
    with pytest.raises(codegen.SpecError, match=words) as caught:
        network.render(stream="time")
    assert "spec.yaml:8:" in str(caught.value) and "cannot stream" in str(caught.value)


@pytest.mark.parametrize(
    ("dim", "change", "words"),
    [
        ("tine", ("", ""), "did you mean `time`"),
        ("f", ("", ""), "the inputs have `other`, `time`"),
        ("time", ("speaker", "stream"), "input called `stream`"),
        ("time", ("time, f", "time, other"), "only dynamic dim"),
    ],
)
def test_the_dim_and_the_inputs(dim, change, words):
    network = load_text(HEAD.replace(*change) + "network: {output: x}")
    with pytest.raises(codegen.SpecError, match=words):
        network.render(stream=dim)


def test_only_the_two_frameworks_stream():
    with pytest.raises(ValueError, match="returnn cannot stream"):
        load_text(HEAD + "network: {output: x}").render("returnn", stream="time")


def test_a_layer_of_the_library_is_blamed_at_the_users_line():
    spec = "include: netgen:conformer" + HEAD
    network = load_text(
        spec + "network:\n  output: {class: conformer_block, from: x, heads: 2}"
    )
    with pytest.raises(
        codegen.SpecError, match=r"spec.yaml:8:3: .*`output.att` cannot"
    ):
        network.render(stream="time")
