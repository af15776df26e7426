"""Each misuse of a decoder is an error at its line."""

import pytest

import codegen
from tests.helpers.models import load_text

SPEC = """\
dims: {time: dynamic, label_time: dynamic, vocab: 3, classes: 4}
inputs:
  x: {shape: [batch, time, classes]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: label_time
    network:
      lm: {class: embedding, from: prev:output, out_dim: vocab}
      bias: {class: embedding, from: prev:output, out_dim: classes}
      output: {class: choice, target: labels, %s}
outputs: [decoder]
"""
CTC = "topology: ctc, from: x, "
PREFIX = 'from: "ctc_prefix_score(%s)"'
CASES = {
    CTC + "max_steps: 5": "no `max_steps`",
    CTC + "sample: true": "cannot `sample`",
    CTC + "end_label: [0, 1]": "one `end_label` at most",
    CTC + "end_label: 4": "has no label 4",
    CTC + "end_label: 3, label_score: lm": "has no entry",
    CTC + "blank: 4": "blank",
    CTC + "blank: 0": "need the blank after them",
    CTC + "label_score: x": "an entry for each",
    CTC + "max_labels_per_frame: 2": "needs `topology: transducer`",
    CTC + "merge: mean": "`sum`, `max`",
    "topology: transducer, from: x": "needs `max_labels_per_frame`",
    "topology: transducer, from: x, max_labels_per_frame: 101": "limit of 100",
    "topology: ctc, from: bias": "[batch, time, classes]",
    'topology: ctc, from: "softmax(x + bias, axis=time)"': "mixes the frames",
    'topology: ctc, from: "reverse_sequence(x + bias)"': "mixes the frames",
    'topology: ctc, from: "x + rec_unstack(labels)"': "different steps",
    "from: x": "`topology` searches over frames",
    "from: lm, label_score: lm": "needs `topology`",
    "from: lm, merge: max": "needs `topology`",
    "from: lm, first_frames: true": "needs `topology`",
    PREFIX % "x, label=lm, end_label=0": "one label for each row",
    PREFIX % "bias, label=prev:output, end_label=0": "[batch, time, classes]",
    PREFIX % "x + bias, label=prev:output, end_label=0": "must not change",
    PREFIX % "x, label=prev:output, end_label=0, top=2": "need each other",
    PREFIX
    % "x, label=prev:output, end_label=0, top=2, candidates=bias": "`candidates` must be",
    'from: "keep_top(lm, p=2)"': "is a probability",
    'from: lm, prefix: "best_hypothesis(labels)"': "cannot stand in a loop",
}


@pytest.mark.parametrize(("options", "words"), CASES.items())
def test_misuse(options, words):
    with pytest.raises(codegen.SpecError) as caught:
        load_text(SPEC % options)
    assert "spec.yaml:12:" in str(caught.value) and words in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("class: rec", "class: rec\n    search_outputs: [lens]", "lens"),
        (
            "class: rec",
            "class: rec\n    search_outputs: {scores: lm}",
            "cannot be called",
        ),
        ("[decoder]", "{best: best_hypothesis(labels)}", "takes the `choice`"),
        ("[decoder]", "{best: best_hypothesis(decoder)}", "`target`"),
    ],
)
def test_misuse_around_the_loop(old, new, words):
    with pytest.raises(codegen.SpecError, match=words):
        load_text((SPEC % "from: lm").replace(old, new))


@pytest.mark.parametrize(
    "spec",
    [
        SPEC % "topology: ctc, from: x",
        SPEC % "from: lm, sample: true",
        SPEC % 'from: "keep_top(lm, k=2)"',
        SPEC % (PREFIX % "x, label=prev:output, end_label=0"),
        (SPEC % "from: lm").replace(
            "class: rec", "class: rec\n    search_outputs: [lm]"
        ),
    ],
)
def test_the_net_dict_refuses_what_it_lacks(spec):
    with pytest.raises(codegen.SpecError, match="the RETURNN target has no"):
        load_text(spec).render("returnn")


def test_two_end_labels_earn_a_warning():
    options = (
        PREFIX % "x, label=prev:output, end_label=1" + ", end_label: 0, max_steps: 3"
    )
    messages = [warning.message for warning in load_text(SPEC % options).warnings]
    assert any("another `end_label`" in message for message in messages)
