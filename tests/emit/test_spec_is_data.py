"""Wherever a spec holds text, the text is refused or stays text, in every output."""

import ast
import io
import json
import os
import re
import shutil
import subprocess
import tokenize
from pathlib import Path
from xml.etree import ElementTree

import pytest

import codegen
from codegen.views.dot import to_dot
from codegen.views.mermaid import to_mermaid
from codegen.views.picture import Picture
from tests.helpers.models import load_text

# Each tries to end a string, a comment, a label or a template, and to go on as code.
TEXTS = [
    '"""\nINJECTED()\n"""',
    "'''; INJECTED() #\\",
    '\\" + INJECTED() + "',
    "a\rINJECTED()\x0cINJECTED()\u2028INJECTED()\x00\x1b[2J\u202e",
    "coding: utf-7 +AAo-INJECTED()",
    "{INJECTED()} {{ INJECTED() }} \\N{x} %(a)s",
    '"]; INJECTED [URL="x"]; <script>INJECTED</script>\nclick INJECTED',
]
SPEC = """\
description: <description>
params: {idle: <param>}
dims: {time: dynamic, <dim>: 3}
inputs:
  <input>: {shape: [batch, time, <dim>], description: <description>}
modules:
  <module>:
    description: <description>
    inputs: [v]
    params: {note: <param>}
    network:
      output: {class: linear, from: v, out_dim: 2, description: <description>}
network:
  <layer>:
    class: <module>
    from: <input>
    checkpoint_name: <checkpoint>
    description: <description>
outputs: {<output>: <layer>}
"""
PYTHON = """\
inputs: {x: {shape: [batch, 3]}}
network:
  output:
    class: python
    from: x
    function: <function>
    version: <version>
    kwargs: {<keyword>: <argument>, more: [<argument>]}
"""
TEXT_PLACES = ["description", "param", "version", "argument", "set", "file"]
NAME_PLACES = "dim input module layer checkpoint output function keyword".split()


def loaded(place, text, folder):
    template = PYTHON if f"<{place}>" in PYTHON else SPEC
    values = {name: name for name in TEXT_PLACES + NAME_PLACES} | {"function": "a:b"}
    values[place] = f"a:{text}" if place == "function" else text
    spec = re.sub(r"<(\w+)>", lambda match: json.dumps(values[match[1]]), template)
    path = folder / re.sub("[/\0]", "", values["file"])
    path.write_text(spec, encoding="utf-8")
    return codegen.load(path, {"idle": json.dumps(text)} if place == "set" else None)


def code_of(source):
    """The program without its strings. Only in bytes does Python look for an encoding."""
    tree = ast.parse(source.encode())
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return ast.dump(tree)


def outline(network):
    """What each output is, apart from its texts."""
    picture = Picture(network._graph, None)
    found = {"tensorflow": code_of(network.render())}
    if "python" not in {node.class_name for node in network._graph.nodes}:
        found["returnn"] = code_of(network.render("returnn"))
    found["dot"] = re.sub(r'"(?:[^"\\]|\\.)*"', '""', to_dot(picture))
    mermaid = to_mermaid(picture)
    assert "<script" not in mermaid
    return found | {"mermaid": re.sub(r'"[^"\n]*"', '""', mermaid)}


@pytest.mark.parametrize("place", TEXT_PLACES)
def test_a_text_changes_only_strings_comments_and_labels(place, tmp_path):
    plain = outline(loaded(place, "some words", tmp_path))
    for text in TEXTS:
        assert outline(loaded(place, text, tmp_path)) == plain, text


@pytest.mark.parametrize("place", NAME_PLACES)
def test_a_name_must_be_a_name_and_the_message_is_only_text(place, tmp_path):
    for text in TEXTS:
        with pytest.raises(codegen.SpecError) as caught:
            loaded(place, text, tmp_path)
        assert str(caught.value).replace("\n", "").isprintable()


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("place", ["description", "argument"])
def test_an_svg_gains_no_element(place, tmp_path):
    def tags(text):
        dot = to_dot(Picture(loaded(place, text, tmp_path)._graph, None))
        svg = subprocess.check_output(["dot", "-Tsvg"], input=dot.encode())
        return {(e.tag, *e.attrib) for e in ElementTree.fromstring(svg).iter()}

    assert tags(" ".join(TEXTS)) == tags("some words")


def test_a_file_may_have_any_name(tmp_path):
    (tmp_path / "INJECTED.yaml").write_text("dims: {feature: 3}")
    spec = tmp_path / os.fsdecode(b"\xff encoding=utf-7.yaml")
    spec.write_text(
        "include: INJECTED.yaml\n"
        "inputs: {x: {shape: [batch, feature]}}\nnetwork: {output: -x}"
    )
    for target in ("tensorflow", "returnn"):
        source = codegen.load(spec).render(target)
        assert "INJECTED" not in source
        assert (
            tokenize.detect_encoding(io.BytesIO(source.encode()).readline)[0] == "utf-8"
        )


def test_a_python_layer_adds_an_import_and_a_call_and_runs_nothing(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("trap.py").write_text("open('ran', 'w')")
    source = load_text(
        "inputs: {x: {shape: [batch]}}\n"
        "network: {output: {class: python, from: x, function: 'trap:f'}}"
    ).render()
    assert not Path("ran").exists()
    nodes = list(ast.walk(ast.parse(source)))
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    assert "\nimport trap\n" in source and calls.count("trap.f") == 1
    assert sum(isinstance(n, ast.Name) and n.id == "trap" for n in nodes) == 1
