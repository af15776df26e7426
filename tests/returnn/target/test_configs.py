"""What the RETURNN target writes, and what it refuses. Nothing here runs RETURNN."""

import ast
import dataclasses
import re
import subprocess
import sys

import black
import pytest

import codegen
from codegen.ir.dim_listing import list_dims
from codegen.layers import CLASSES
from codegen.layers.declaration import Option
from codegen.layers.kinds import BOOLEAN
from codegen.returnn.target import variables_of
from codegen.returnn.target.layers import LOWERERS
from tests.helpers.command_line import netgen, output_of
from tests.helpers.models import load_text
from tests.helpers.paths import GOLDEN, ROOT

CONFIGS = sorted((GOLDEN / "returnn").glob("*.py"))
each_config = pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
HEAD = """\
dims: {time: dynamic, feature: 4}
inputs:
  x: {shape: [batch, time, feature]}
network:
"""


def refused(network):
    with pytest.raises(codegen.SpecError) as error:
        load_text(HEAD + network).render("returnn")
    return [
        (d.position.line, d.position.column, d.message) for d in error.value.diagnostics
    ]


def test_goldens_are_up_to_date():
    result = netgen("check", "--target", "returnn", "golden/returnn", cwd=ROOT)
    assert (result.returncode, result.stderr) == (0, b"")


@each_config
def test_a_config_imports_no_other_package_and_has_the_model_hash(path):
    source = path.read_text(encoding="utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    plain = [
        x.name for node in nodes if isinstance(node, ast.Import) for x in node.names
    ]
    assert set(plain) <= {"math", "string", "typing"}
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {module.partition(".")[0] for module in modules} == {"returnn"}
    assert f'MODEL_HASH = "{codegen.load(path.with_suffix(".yaml")).hash}"' in source


@pytest.mark.slow
@each_config
def test_black_leaves_a_config_unchanged(path):
    source = path.read_text(encoding="utf-8")
    assert black.format_str(source, mode=black.Mode()) == source


def test_configs_pass_ruff():
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", *CONFIGS]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@each_config
def test_dim_tags_have_the_listed_identifiers_and_paths(path):
    listed = list_dims(codegen.load(path.with_suffix(".yaml"))._graph)
    tags = re.findall(r'^(\w+_dim) = \w+\(\s*"(.*?)"', path.read_text("utf-8"), re.M)
    assert tags and set(tags) <= {(dim.identifier, dim.path) for dim in listed}


def test_depth_is_one_number():
    spec = GOLDEN / "conformer.yaml"
    deep = output_of("render", spec, "--target", "returnn", "--set", "num_layers=17")
    usual = (GOLDEN / "returnn" / "conformer.py").read_text(encoding="utf-8")
    assert (
        deep.decode().split("backend =")[1].replace("range(17)", "range(12)")
        == usual.split("backend =")[1]
    )


def test_each_refusal_is_reported_at_its_place():
    network = """\
  a: {class: lstm, from: x, out_dim: feature, gate_norm: joint}
  b: {class: if_else, cond: length(x) > 2, then: {output: x}, else: {output: -x}}
  output: ctc_greedy_decode(a + b)
"""
    assert refused(network) == [
        (5, 47, "the RETURNN target has no `lstm` with `gate_norm`"),
        (6, 3, "the RETURNN target has no `if_else`"),
        (7, 11, "the RETURNN target has no `ctc_greedy_decode`"),
    ]


def test_an_option_added_later_is_refused_unless_at_its_default(monkeypatch):
    old = CLASSES["linear"]
    options = {**old.options, "novel": Option(BOOLEAN, "A later addition.", False)}
    monkeypatch.setitem(CLASSES, "linear", dataclasses.replace(old, options=options))
    layer = "  output: {class: linear, from: x, out_dim: 2, novel: %s}\n"
    assert '"class": "linear"' in load_text(HEAD + layer % "false").render("returnn")
    assert refused(layer % "true") == [
        (5, 48, "the RETURNN target has no `linear` with `novel`")
    ]


def test_the_target_claims_only_classes_and_options_that_exist():
    for name, support in LOWERERS.support.items():
        if name in CLASSES and name not in ("eval", "subnetwork"):
            assert support.options <= CLASSES[name].options.keys(), name


@pytest.mark.parametrize("name", ["data", "größe"])
def test_an_output_that_returnn_cannot_name_is_refused(name):
    assert refused(f"  y: 2 * x\noutputs: {{{name}: y}}\n") == [
        (6, 13 + len(name), f"in RETURNN, an output cannot be called `{name}`")
    ]


def test_variable_names_follow_from_the_paths_of_the_weights():
    renamed = "  output: {class: lstm, from: x, out_dim: 2, checkpoint_name: old}\n"
    variables = variables_of(load_text(HEAD + renamed)._graph)
    assert {path: variable.name for path, variable in variables.items()} == {
        "old.weight": "old/W",
        "old.recurrent_weight": "old/W_re",
        "old.bias": "old/b",
    }


def test_names_that_tensorflow_could_not_tell_apart_are_refused():
    network = """\
  _a: {class: linear, from: x, out_dim: feature}
  layer_a: {class: linear, from: _a, out_dim: feature}
  output: -layer_a
"""
    assert refused(network) == [
        (6, 3, "in RETURNN, `layer_a` would share the variables of `_a`")
    ]


@each_config
def test_the_network_comes_before_its_parts(path):
    names = re.findall(r"^def (\w+)", path.read_text("utf-8"), re.M)
    assert next(name for name in names if name != "derived_tag") == "build_network"


def test_text_from_the_spec_stays_text():
    text = 'a """ b \\ {c} 1'
    spec = f"description: '{text}'\n{HEAD}  output: {{class: m, from: x}}\n"
    spec += f"modules: {{m: {{description: '{text}', inputs: [x], network: {{output: -x}}}}}}"
    tree = ast.parse(load_text(spec).render("returnn"))
    (function,) = (node for node in tree.body if getattr(node, "name", "") == "m_net")
    assert ast.get_docstring(tree) == ast.get_docstring(function) == text
