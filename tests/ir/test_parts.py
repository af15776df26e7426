"""`only`: what a part of a model holds, and which edits its hash sees."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import codegen
from codegen.jobs.identity import snapshot
from tests.helpers.models import build, each_target, load_text, randomize_weights
from tests.helpers.paths import GOLDEN

CHOICE = """\
      lm: {class: embedding, from: prev:output, out_dim: vocab}
      output:
        class: choice
        from: log_softmax(logits) + 0.3 * dropout(lm, rate=0.5)
        target: labels
        initial: 1
        prefix: prompt
        end_label: 0
        max_steps: length(encoder)
"""
SPEC = f"""\
dims: {{time: dynamic, label_time: dynamic, prompt_time: dynamic, hidden: 4, vocab: 3}}
inputs:
  data: {{shape: [batch, time, hidden]}}
  labels: {{shape: [batch, label_time], sparse: vocab}}
  prompt: {{shape: [batch, prompt_time], sparse: vocab}}
network:
  encoder: {{class: linear, from: "dropout(data, rate=0.1)", out_dim: hidden}}
  aside: {{class: linear, from: "dropout(encoder, rate=0.2)", out_dim: 2}}
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {{class: embedding, from: prev:output, out_dim: hidden}}
      mixed: dropout(embed + reduce_mean(encoder, axis=time), rate=0.3)
      logits: {{class: linear, from: mixed, out_dim: vocab}}
{CHOICE}
outputs:
  aside: aside
  logits: decoder.logits
losses:
  ce: {{class: cross_entropy, from: decoder.logits, target: labels}}
  l2: {{class: weight_decay, scale: 0.1}}
"""
TRAINED = {"encoder", "decoder.embed", "decoder.logits"}
BATCH = {
    "data": np.random.default_rng(0).normal(size=(2, 5, 4)).astype("float32"),
    "data_lens": np.int32([5, 3]),
}
LABELS = {"labels": np.int32([[2, 1, 0], [1, 0, 0]]), "labels_lens": np.int32([3, 2])}
PROMPT = {"prompt": np.int32([[2], [1]]), "prompt_lens": np.int32([1, 0])}
PARTS = ("losses", "search", "outputs.aside", "outputs.logits")
# Each edit, and the parts that see it.
EDITS = {
    ("0.3 * dropout", "0.4 * dropout"): {"search"},
    ("end_label: 0", "end_label: 0\n        length_normalization: 1"): {"search"},
    ("length(encoder)", "2 * length(encoder)"): {"search"},
    ("{class: embedding, from: prev:output, out_dim: vocab}", "one_hot(prev:output)"): {
        "search"
    },
    ("inputs:\n", "inputs:\n  a: {shape: [batch, time]}\n"): set(),
    ("outputs:\n", "outputs:\n  a: dropout(data, rate=0.4)\n"): set(),
    ("out_dim: 2", "out_dim: 5"): {"outputs.aside"},
    ("scale: 0.1", "scale: 0.2"): {"losses"},
    ("initial: 1", "initial: 2"): {"losses", "search", "outputs.logits"},
    ("rate=0.1", "rate=0.15"): set(PARTS),
}


def hash_of(text, only):
    return load_text(text, only=only).hash


@settings(max_examples=12)
@given(st.sets(st.sampled_from(sorted(EDITS)), min_size=1, max_size=4))
def test_a_hash_moves_just_with_the_edits_that_its_part_sees(edits):
    text = SPEC
    for old, new in edits:
        assert text.count(old) == 1
        text = text.replace(old, new)
    moved = {part for part in PARTS if hash_of(text, part) != hash_of(SPEC, part)}
    assert moved == set().union(*map(EDITS.get, edits))


def test_a_part_has_the_hash_of_a_spec_that_is_cut_by_hand():
    by_hand = (
        SPEC.replace(
            CHOICE, "      output: {class: rec_unstack, from: labels, initial: 1}"
        )
        .replace("  prompt: {shape: [batch, prompt_time], sparse: vocab}\n", "")
        .replace("outputs:\n  aside: aside\n  logits: decoder.logits", "outputs: []")
    )
    assert hash_of(SPEC, "losses") == hash_of(by_hand, None)


def test_the_hashes_of_parts_are_frozen():
    found = [hash_of(SPEC, part)[:12] for part in PARTS]
    assert found == ["9bf876fb4099", "bf44ae14e406", "53cf9f2de45d", "2ab486aa5248"]


def test_the_order_and_the_spelling_of_parts_do_not_count():
    hashes = {hash_of(SPEC, list(parts)) for parts in itertools.permutations(PARTS[2:])}
    assert hashes == {hash_of(SPEC, "outputs"), hash_of(SPEC, ["outputs", PARTS[2]])}


@each_target
@pytest.mark.parametrize(
    "only, method, layers, arguments",
    [
        ("losses", "losses", TRAINED, BATCH | LABELS),
        (
            "search",
            "search",
            {*TRAINED, "decoder.lm"},
            BATCH | PROMPT | {"beam_size": 2},
        ),
        ("outputs.aside", "__call__", {"encoder", "aside"}, BATCH),
        ("outputs.logits", "__call__", TRAINED, BATCH | LABELS),
    ],
)
def test_a_part_gives_what_the_whole_does_and_has_no_more(
    target, only, method, layers, arguments, tmp_path
):
    source = build(SPEC).Model()
    randomize_weights(source.parameters())
    source.save_weights(tmp_path / "whole.npz")
    whole, part = (build(SPEC, only=x, target=target).Model() for x in (None, only))
    for model in whole, part:
        model.load_weights(tmp_path / "whole.npz")
        if target == "torch":
            model.eval().requires_grad_(False)

    found = getattr(part, method)(**arguments)
    expected = getattr(whole, method)(**LABELS | PROMPT | arguments)
    for name in found.keys() - {"l2"}:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-6)
    own = {"__call__", "forward", "losses", "search"} & vars(type(part)).keys()
    assert own == {"forward" if (target, method) == ("torch", "__call__") else method}
    with pytest.raises(TypeError, match="unexpected keyword"):
        getattr(part, method)(**LABELS | PROMPT | arguments)
    part.save_weights(tmp_path / "part.npz")
    assert {
        path.rpartition(".")[0] for path in np.load(tmp_path / "part.npz")
    } == layers


def test_random_streams_are_numbered_after_the_cut():
    def trained(text):
        model = build(text, only="losses").Model(seed=3)
        return float(model.losses(**BATCH, **LABELS, training=True)["ce"].total)

    more = SPEC.replace("outputs:\n", "outputs:\n  a: dropout(data, rate=0.4)\n")
    assert trained(SPEC) == trained(more)


@each_target
@pytest.mark.parametrize("only", [["losses"], ["losses", "outputs", "search"]])
@pytest.mark.parametrize("paths", ["", ", paths: [decoder, aside], min_rank: 2"])
def test_weight_decay_covers_what_the_other_losses_reach(target, only, paths, tmp_path):
    text = SPEC.replace("scale: 0.1", f"scale: 0.1{paths}")
    source = build(text).Model()
    weights = randomize_weights(source.parameters())
    source.save_weights(tmp_path / "w.npz")
    model = build(text, only=only, target=target).Model()
    model.load_weights(tmp_path / "w.npz")
    decayed = [path for path in weights if path.rpartition(".")[0] in TRAINED]
    if paths:
        decayed = ["decoder.embed.weight", "decoder.logits.weight"]
    total = model.losses(**BATCH, **LABELS)["l2"].total
    total = float(total.detach() if target == "torch" else total)
    assert total == pytest.approx(0.1 * sum(np.sum(weights[p] ** 2) for p in decayed))


def test_a_weight_decay_with_nothing_left_is_an_error_at_its_line():
    with pytest.raises(codegen.SpecError, match="(?s):31:.*decays no weight"):
        load_text(SPEC.replace("scale: 0.1", "paths: aside"), only="losses")


def test_a_shared_lstm_keeps_its_owners_forget_bias_in_the_hash():
    text = """
    dims: {time: dynamic}
    inputs: {x: {shape: [batch, time, 2]}}
    network:
      owner: {class: lstm, from: x, out_dim: 2, forget_bias_init: 1}
      sharer: {class: lstm, from: 2 * x, out_dim: 2, weights_of: owner}
    outputs: [owner, sharer]
    """
    other = text.replace("init: 1", "init: 2")
    assert hash_of(text, "outputs.sharer") != hash_of(other, "outputs.sharer")


@pytest.mark.parametrize(
    "part, hint",
    [
        ("loss", "did you mean `losses`"),
        ("outputs.logit", "did you mean `outputs.logits`"),
        ("everything", "its parts are `losses`, `search`, `outputs`, `outputs.aside`"),
    ],
)
def test_an_unknown_part(part, hint):
    with pytest.raises(codegen.SpecError, match=f"(?s)has no part `{part}`.*{hint}"):
        load_text(SPEC, only=part)


def test_a_part_that_the_spec_lacks_and_none_at_all():
    with pytest.raises(codegen.SpecError, match="has no part `search`"):
        codegen.load(GOLDEN / "blstm_ctc.yaml", only="search")
    with pytest.raises(ValueError, match="`only` must be a part"):
        codegen.load(GOLDEN / "blstm_ctc.yaml", only=[])


def test_what_the_cut_leaves_out_earns_no_warning():
    assert load_text(SPEC, only="outputs.aside").warnings == ()


@pytest.mark.parametrize("target", ["tensorflow", "torch", "returnn"])
@pytest.mark.parametrize("name", ["attention_decoder", "lm_fusion"])
def test_each_part_of_a_golden_renders(name, target):
    for part in "outputs", "search", "losses":
        source = codegen.load(GOLDEN / f"{name}.yaml", only=part).render(target)
        assert f"\n#   --only {part}\n" in source
        compile(source, name, "exec")


def test_a_sweep_gives_each_part_the_id_that_it_has_alone(tmp_path):
    def job_id(folder, parts, hidden):
        (tmp_path / folder).mkdir(exist_ok=True)
        path = tmp_path / folder / "spec.yaml"
        path.write_text(f"# {folder}\n{SPEC}")
        return snapshot(path, {"hidden": hidden}, "torch", parts=parts).job_hash

    cases = [
        (p, n) for n in (4, 6) for p in [("losses",), (), ("search",), ("outputs",)]
    ]
    in_one_sweep = [job_id("sweep", *case) for case in cases]
    assert in_one_sweep == [job_id(f"f{n}", *case) for n, case in enumerate(cases)]
    assert len(set(in_one_sweep)) == len(cases)
