"""Quotes, braces and angle brackets stay text in every view."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.helpers.command_line import write_spec

TEXT = r"""a "b" 'c' {d} <b>e</b> & &amp; | `f` \N \ """.strip()
SPEC = f"""\
description: {json.dumps(TEXT + chr(27))}
inputs: {{größe: {{shape: [batch, 3]}}}}
modules:
  __node__:
    description: {json.dumps(TEXT)}
    inputs: [x]
    network: {{output: 'where(x < 1 and x > 0, x, 0)'}}
network:
  end: {{class: __node__, from: größe}}
  output: {{class: copy, from: end, description: {json.dumps(TEXT)}}}
"""


@pytest.fixture
def spec(tmp_path):
    return write_spec(tmp_path, SPEC)


def test_summary(run, spec):
    assert run("summary", spec)[1].startswith(TEXT + "\n")
    summary = json.loads(run("summary", spec, "--json")[1])
    assert [layer["description"] for layer in summary["network"]] == [TEXT, TEXT]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_svg(run, spec):
    elements = list(
        ElementTree.fromstring(run("graph", spec, "--format", "svg")[1]).iter()
    )
    assert {"größe", "where(x < 1 and x > 0, x, 0)"} <= {e.text for e in elements}
    tooltips = [e.get("{http://www.w3.org/1999/xlink}title") for e in elements]
    assert tooltips.count(TEXT) >= 2


def test_mermaid(run, spec):
    text = run("graph", spec, "--format", "mermaid")[1]
    assert "where(x #60; 1 and x #62; 0, x, 0)" in text and "__node__" not in text
    assert len(re.findall(r"^ *end$", text, re.M)) == 1


def test_markdown(run, spec, tmp_path):
    new = write_spec(tmp_path, SPEC.replace("x < 1", "x < 2"), "new.yaml")
    row = run("diff", spec, new, "--format", "markdown")[1].splitlines()[2]
    assert r"(in \_\_node\_\_)" in row and "| `[x < 2 and x > 0, x, 0]` |" in row


def test_schema(run, spec):
    schema = json.loads(run("schema", "--modules-of", spec)[1])
    assert schema["definitions"]["class.__node__"]["properties"]["class"] == {
        "description": TEXT
    }
