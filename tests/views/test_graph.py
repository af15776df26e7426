"""`netgen graph`."""

import shutil
from xml.etree import ElementTree

import pytest

import codegen
from codegen.views.picture import Picture
from tests.helpers.command_line import SMALL_SPEC, output_of, write_spec
from tests.helpers.models import load_text
from tests.helpers.paths import GOLDEN, ROOT

TRANSFORMER = GOLDEN / "transformer.yaml"
UPDATE = "netgen graph golden/transformer.yaml -o docs/transformer.svg"
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def arrows(network, depth=None):
    """The dims on each arrow, by the paths of its ends and by whether it is dashed."""
    picture, paths = Picture(network._graph, depth), {}

    def name(boxes, start):
        for box in boxes:
            paths[box] = start + box.title
            name(box.inside, f"{paths[box]}.")

    name(picture.boxes, "")
    return {
        (paths[a.source], paths[a.target], a.is_previous): a.dims
        for a in picture.arrows
    }


def test_arrows_cross_modules_and_fold_repeats():
    found = arrows(codegen.load(TRANSFORMER))
    assert found["memory", "decoder.layers.cross_attn", False] == "time × 512"
    assert found["encoder.output.output", "memory", False] == "time × 512"
    assert found["decoder.logits", "ce", False] == "label_time × 8000"
    assert ("encoder.output.output", "encoder.norm", False) not in found
    assert [key for key in found if key[2]] == [
        ("decoder.output", "decoder.embed.embed", True)
    ]


def test_depth_closes_groups():
    assert {key[:2] for key in arrows(codegen.load(TRANSFORMER), depth=1)} == {
        ("source", "source_embed"),
        ("source_embed", "encoder"),
        ("encoder", "memory"),
        ("memory", "decoder"),
        ("labels", "decoder"),
        ("labels", "ce"),
        ("decoder", "ce"),
        ("decoder", "logits"),
    }


def test_branches_meet_in_a_merge():
    found = arrows(codegen.load(GOLDEN / "if_else.yaml"))
    into = {source for source, target, _ in found if target == "filled.output"}
    assert into == {"filled.cond", "filled.then.output", "x2"}
    assert ("chosen", "filled.cond", False) in found


def test_a_state_that_reads_itself_and_a_loop_with_an_end():
    network = load_text("""
        inputs: {x: {shape: [batch]}}
        network:
          output:
            class: rec
            end: output > 9
            max_steps: 20
            network: {output: prev:output + x}
    """)
    found = arrows(network)
    assert ("output.output", "output.output", True) in found
    assert ("output.output", "output.end", False) in found


def test_both_texts_have_boxes_and_dashes(run):
    dot, mermaid = (
        run("graph", TRANSFORMER, "--format", f)[1] for f in ("dot", "mermaid")
    )
    assert (
        dot.count("subgraph")
        == mermaid.count("subgraph")
        == mermaid.count(" end\n")
        == 7
    )
    assert dot.count("dashed") == mermaid.count("-.->") == 1
    assert dot.count(" -> ") == mermaid.count("-->") + 1


@needs_dot
@pytest.mark.parametrize("spec", sorted(GOLDEN.glob("*.yaml")), ids=lambda p: p.stem)
def test_graphviz_draws_every_golden(run, spec):
    for depth in [], ["--depth", "1"], ["--depth", "2"]:
        status, out, err = run("graph", spec, "--format", "svg", *depth)
        assert (status, err) == (0, "") and out.endswith("</svg>\n")


@needs_dot
def test_the_suffix_chooses_the_format(run, tmp_path):
    for name, start in (
        ("a.png", b"\x89PNG"),
        ("a.mmd", b"flowchart"),
        ("a.gv", b"digraph"),
    ):
        run("graph", write_spec(tmp_path), "-o", tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)


def test_refusals(run, tmp_path, monkeypatch):
    spec = write_spec(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    for arguments, message in [
        (["--format", "svg"], "svg needs Graphviz"),
        (["-o", tmp_path / "a.pdf"], "give --format"),
        (["-o", spec, "--format", "dot"], "is the spec"),
    ]:
        status, _, err = run("graph", spec, *arguments)
        assert status == 2 and message in err
    assert spec.read_text() == SMALL_SPEC


@needs_dot
def test_the_picture_in_the_docs_is_current(run):
    def content(svg):
        """Its words and its arrows. Places vary with Graphviz's version and the fonts."""
        elements = ElementTree.fromstring(svg).iter()
        return sorted(e.text.strip() for e in elements if e.text and e.text.strip())

    stored = (ROOT / "docs" / "transformer.svg").read_text(encoding="utf-8")
    fresh = run("graph", TRANSFORMER, "--format", "svg")[1]
    assert content(stored) == content(fresh), f"to update: {UPDATE}"


def test_the_input_of_a_repeat_is_computed_for_the_first_instance_only(tmp_path):
    spec = tmp_path / "model.yaml"
    spec.write_text(
        "inputs: {x: {shape: [batch, 3]}}\n"
        "modules: {block: {inputs: [h], network: {output: tanh(h)}}}\n"
        "network: {output: {class: block, from: x + 1, repeat: 2}}\n"
    )
    assert b"h, first time only" in output_of("graph", spec)
    assert b"first time" not in output_of(
        "graph", "-", input=spec.read_bytes().replace(b"2}}", b"1}}")
    )
