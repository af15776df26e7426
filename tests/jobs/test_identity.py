"""What decides a job's id, and what the job writes. Nothing here needs Sisyphus."""

import hashlib
import math
import subprocess
import sys

import pytest
import yaml

import codegen
from codegen.jobs.identity import hash_of_produced, placeholder, snapshot
from codegen.jobs.rendering import load_snapshot
from tests.helpers.paths import GOLDEN

SPEC = """\
include: parts/sizes.yaml
params: {drop: 0.1, depth: 2, act: relu}
dims: {time: dynamic, vocab: 10}
inputs:
  data: {shape: [batch, time, model]}
network:
  body: {class: block, from: data, repeat: depth}
  output: {class: linear, from: "dropout(body, rate=drop)", out_dim: vocab + 1}
"""
PARTS = """\
dims: {model: 8}
modules:
  block:
    description: "null"
    inputs: [x]
    network:
      att: {class: self_attention, from: x, heads: 2}
      output: {class: linear, from: x + att, out_dim: model, activation: act}
"""
FIRST, SECOND = placeholder(b"first"), placeholder(b"second")


@pytest.fixture
def write(tmp_path):
    def write(*edits, folder="a"):
        spec, parts = SPEC, PARTS
        for old, new in edits:
            assert old in spec + parts
            spec, parts = spec.replace(old, new), parts.replace(old, new)
        (tmp_path / folder / "parts").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "parts" / "sizes.yaml").write_text(parts)
        (tmp_path / folder / "net.yaml").write_text(spec)
        return tmp_path / folder / "net.yaml"

    return write


def job_hash(spec, **params):
    return snapshot(spec, params, "tensorflow").job_hash


def test_ids_are_pinned(write):
    assert job_hash(write()) == "e83afc799b145789"
    assert job_hash(write(), vocab=FIRST, drop=SECOND) == "4a784c2b70ab5112"
    assert job_hash(write(), depth=FIRST) == "93a1b2b205463f26"
    assert hash_of_produced(FIRST, {"vocab": 7}, "tensorflow") == "0f76eaf4f3701476"


@pytest.mark.parametrize(
    "params", [{}, {"vocab": FIRST}, {"model": FIRST}, {"drop": FIRST}]
)
def test_cosmetic_edits_and_folders_keep_the_id_and_real_edits_do_not(write, params):
    before = job_hash(write(), **params)
    cosmetic = [
        ("time", "frames"),
        ("block", "layer"),
        ("network:", "network:  # layers"),
    ]
    assert job_hash(write(*cosmetic, folder="b"), **params) == before
    assert job_hash(write(("heads: 2", "heads: 4")), **params) != before
    assert job_hash(write(("vocab + 1", "vocab + 2")), **params) != before


def test_a_delayed_value_counts_by_its_producer_and_not_by_its_param(write):
    before = job_hash(write(), vocab=FIRST)
    assert job_hash(write(("vocab", "labels"), ("10", "99")), labels=FIRST) == before
    assert job_hash(write(), vocab=SECOND) != before
    assert job_hash(write(), vocab=10) != before


def test_all_arithmetic_on_a_delayed_value_is_hashed(write):
    sizes = [
        "n",
        "n + 1",
        "max(n, 100)",
        "min(n, 100)",
        "n // 8 * 8",
        "n // 4 * 4",
        "2 * n",
        "n ** 2",
    ]
    edits = [
        [("act: relu", "act: relu, n: 1"), ("vocab + 1", f'"{size}"')] for size in sizes
    ]
    assert len({job_hash(write(*edit), n=FIRST) for edit in edits}) == len(sizes)


@pytest.mark.parametrize("param", ["depth", "act"])
def test_a_delayed_value_may_shape_the_graph(write, param):
    before = job_hash(write(), **{param: FIRST})
    assert (
        job_hash(
            write(("network:", "network:  # layers"), folder="b"), **{param: FIRST}
        )
        == before
    )
    assert job_hash(write(("heads: 2", "heads: 4")), **{param: FIRST}) != before
    assert job_hash(write(), **{param: SECOND}) != before


@pytest.mark.parametrize("params", [{}, {"vocab": FIRST}, {"depth": FIRST}])
def test_a_bad_spec_fails_at_once_with_its_position(write, params):
    with pytest.raises(
        codegen.SpecError, match=r"net.yaml:7:30: error: unknown layer `dta`"
    ):
        job_hash(write(("from: data", "from: dta")), **params)


def test_xla_is_part_of_the_id(write):
    text = f"{codegen.load(write()).hash} tensorflow xla"
    expected = hashlib.sha256(text.encode()).hexdigest()[:16]
    assert snapshot(write(), {}, "tensorflow", xla=True).job_hash == expected


@pytest.mark.parametrize("target", ["returnn", "torch"])
def test_xla_makes_no_new_job_where_it_changes_nothing(write, target):
    network = codegen.load(write())
    assert network.render(target, xla=True) == network.render(target)
    plain = snapshot(write(), {}, target).job_hash
    assert snapshot(write(), {}, target, xla=True).job_hash == plain


def test_xla_must_be_a_bool(write):
    with pytest.raises(TypeError, match="True or False, not 'false'"):
        snapshot(write(), {}, "tensorflow", xla="false")


def test_an_unknown_target_fails_at_once(write):
    with pytest.raises(ValueError, match="unknown target 'jax'"):
        snapshot(write(), {}, "jax")


def test_a_mapping_has_the_id_of_its_file():
    path = GOLDEN / "blstm_ctc.yaml"
    assert job_hash(yaml.safe_load(path.read_text())) == job_hash(path)


def test_a_mapping_may_hold_tuples_and_infinity():
    def spec(shape, bound):
        return {
            "inputs": {"x": {"shape": shape}},
            "network": {
                "output": {"class": "clip", "from": "x", "min": 1e-5, "max": bound}
            },
        }

    assert job_hash(spec(("batch", 3), math.inf)) == job_hash(spec(["batch", 3], "inf"))


def test_the_job_renders_what_was_hashed_into_one_file(write, tmp_path):
    path, params = write(), {"vocab": 20, "drop": 1e-5, "act": "tanh", "model": "2 * 3"}
    expected, taken = codegen.load(path, params), snapshot(path, params, "tensorflow")
    write(("heads: 2", "heads: 1"))
    spec = tmp_path / "spec.yaml"
    network = load_snapshot(taken.text, params, spec)
    assert network.hash == expected.hash
    assert "include" not in spec.read_text() and "vocab: 20" in spec.read_text()
    assert (
        network.render().partition("import")[2]
        == expected.render().partition("import")[2]
    )


@pytest.mark.parametrize(
    "path", sorted(GOLDEN.glob("*.yaml")), ids=lambda path: path.stem
)
def test_flattening_keeps_each_golden_as_it_is(path, tmp_path):
    text = snapshot(path, {}, "tensorflow").text
    network = load_snapshot(text, {}, tmp_path / path.name)
    assert network.render() == codegen.load(path).render()


def test_sizes_are_checked_once_they_are_known(write, tmp_path):
    text = snapshot(write(), {"model": FIRST}, "tensorflow").text
    with pytest.raises(codegen.SpecError, match="model=7"):
        load_snapshot(text, {"model": 7}, tmp_path / "s.yaml")


def test_finding_an_id_imports_nothing_heavy():
    program = (
        "import sys, codegen.jobs.identity as i, codegen.jobs.rendering\n"
        "i.snapshot(sys.argv[1], {}, 'tensorflow')\n"
        "print(sorted({'tensorflow', 'jinja2', 'black'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", program, GOLDEN / "transformer.yaml"]
    assert subprocess.check_output(command, text=True) == "[]\n"
