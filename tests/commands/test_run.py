"""`netgen run`. Most tests call it in this process, which has imported TensorFlow."""

import sys
from pathlib import Path

import numpy as np
import pytest

from codegen.commands.main import main
from tests.helpers.command_line import SMALL_SPEC, netgen, write_spec
from tests.helpers.models import build
from tests.helpers.paths import GOLDEN

DATA = np.random.default_rng(0).normal(size=[2, 4, 3])
BATCH = {"data": DATA, "data_lens": [4, 1]}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a spec in a folder of its own; gives the status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, spec=SMALL_SPEC):
        status = main(["run", str(write_spec(tmp_path, spec)), *arguments])
        return status, *capsys.readouterr()

    return run


def assert_refused(result, message):
    status, output, errors = result
    assert (status, output) == (2, "")
    assert errors.startswith("netgen: error: ") and message in errors


def test_a_random_batch_has_every_kind_of_input(run):
    spec = """\
dims: {time: dynamic, other: dynamic, vocab: 3}
inputs:
  grid: {shape: [time, vocab, batch, other]}
  labels: {shape: [batch, time], sparse: vocab}
  counts: {shape: [batch], dtype: int64}
  flag: {shape: [], dtype: bool}
network:
  pooled: pool(one_hot(labels), mode=max, size=2, padding=same)
outputs: [pooled, grid, counts, flag]
"""
    shown = """\
pooled: float32 [batch=2, pooled.time=3, vocab=3]
  pooled_lens: [3, 2]
grid: float32 [batch=2, time=5, other=5, vocab=3]
  grid_lens_0: [5, 3]
  grid_lens_1: [5, 3]
counts: int64 [batch=2]
flag: bool []
"""
    assert run("--length", "5", spec=spec) == (0, shown, "")


def test_saved_results_are_those_of_the_given_weights_and_inputs(run):
    spec = SMALL_SPEC + "outputs: {file: output}\n"
    model = build(spec).Model(seed=7)
    model.save_weights("w.npz")
    np.savez_compressed("in.npz", data=DATA.astype(">f8"), data_lens=[4, 1])
    result = run("--weights", "w.npz", "--inputs", "in.npz", "-o", "out", spec=spec)
    assert result == (0, "", "")
    expected = {name: x.numpy() for name, x in model(**BATCH).items()}
    np.testing.assert_equal(dict(np.load("out")), expected)


def test_a_beam_size_searches_and_needs_no_target(run):
    spec = """\
dims: {time: dynamic, vocab: 2}
inputs:
  scores: {shape: [batch, time, vocab]}
  labels: {shape: [batch, time], sparse: vocab}
network:
  output:
    class: rec
    axis: time
    network:
      output: {class: choice, from: rec_unstack(scores), target: labels}
"""
    np.savez("in.npz", scores=[[[-0.1, -2.0]]], scores_lens=[1])
    shown = """\
output: int32 [batch=1, beam=3, steps=1]
  output_lens: [[1, 1, 0]]
  output_scores: [[-0.1, -2.0, -inf]]
"""
    assert run("--inputs", "in.npz", "--beam-size", "3", spec=spec) == (0, shown, "")


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"data": DATA}, "the inputs lack `data_lens`"),
        (BATCH | {"dta": DATA}, "holds `dta`, but the model takes only `data`"),
        (BATCH | {"data": DATA[0]}, "data must be [batch, time, features]"),
        (BATCH | {"data": DATA[..., :2]}, "the size of features must be 3"),
        (BATCH | {"data_lens": [5, 1]}, "data_lens must be between 0 and"),
        (BATCH | {"data_lens": [4.0, 1.0]}, "data_lens must be int32"),
        (BATCH | {"data": ["a", "b"]}, "`data` holds <U1"),
        (BATCH | {"data": [{}, None]}, "`data` is no array of numbers"),
    ],
)
def test_wrong_inputs(run, arrays, message):
    np.savez("in.npz", **arrays)
    assert_refused(run("--inputs", "in.npz"), message)


@pytest.mark.parametrize("flag", ["--inputs", "--weights"])
def test_files_that_hold_no_arrays(run, flag):
    np.save("one.npy", DATA)
    np.savez("whole.npz", **BATCH)
    whole = Path("whole.npz").read_bytes()
    Path("cut.npz").write_bytes(whole[:-30])
    Path("damaged.npz").write_bytes(whole[:250] + bytes(8) + whole[258:])
    assert_refused(run(flag, "absent.npz"), "cannot read absent.npz: No such file")
    assert_refused(run(flag, "."), "cannot read .: Is a directory")
    if flag == "--weights":
        assert_refused(run(flag, "one.npy"), "one.npy: it is no .npz file")
        assert_refused(run(flag, "cut.npz"), "cut.npz: it is no .npz file")
        assert_refused(run(flag, "damaged.npz"), "data is not in the model")
        return
    assert_refused(run(flag, "one.npy"), "one.npy is not an .npz file")
    assert_refused(run(flag, "cut.npz"), "cut.npz is not an .npz file")
    assert_refused(run(flag, "damaged.npz"), "`data` is no array of numbers")


def test_wrong_weights_are_all_listed(run):
    np.savez("w.npz", **{"output.weight": np.zeros([3, 5])})
    result = run("--weights", "w.npz")
    assert_refused(result, "output.bias is missing")
    assert_refused(result, "output.weight has shape (3, 5), not (3, 4)")


def test_output_files_that_are_refused(run):
    assert_refused(run("-o", "new/"), "is a folder")
    np.savez("in.npz", **BATCH)
    assert_refused(run("--inputs", "in.npz", "-o", "./in.npz"), "is the inputs file")
    assert_refused(run("-o", "model.yaml"), "is the spec file")
    assert_refused(run("-o", "absent/out.npz"), "cannot write absent/out.npz")


def test_a_beam_size_needs_a_choice(run):
    assert_refused(run("--beam-size", "2"), "needs a loop with a `choice`")


def test_user_code_is_found_beside_the_spec(run):
    spec = SMALL_SPEC + "outputs:\n  y: python(output, function='beside_spec:f')\n"
    assert_refused(run(spec=spec), "No module named 'beside_spec'")
    Path("beside_spec.py").write_text("def f(x):\n    return -x\n")
    sys.path_importer_cache.pop(str(Path.cwd()), None)
    assert run(spec=spec)[0] == 0
    del sys.modules["beside_spec"]


def test_without_tensorflow_it_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert_refused(run(), "pip install 'tensorflow")


def test_a_missing_framework_points_to_the_one_that_is_there(run, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert_refused(run(), "without `--target torch`, `run` needs TensorFlow")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert_refused(run(), "error: `run` needs TensorFlow")


@pytest.mark.slow  # starts TensorFlow anew
def test_a_golden_runs_from_standard_input():
    spec = (GOLDEN / "blstm_ctc.yaml").read_bytes()
    result = netgen("run", "-", "--set", "hidden=4", input=spec)
    assert result.returncode == 0, result.stderr.decode()
    assert result.stdout.decode().splitlines()[1] == "  log_probs_lens: [3, 2]"


@pytest.mark.parametrize("flags", [[], ["--beam-size", "2"]])
def test_both_frameworks_give_the_same_with_one_weights_file(run, flags):
    spec = (GOLDEN / "transducer_step.yaml").read_text(encoding="utf-8")
    build(spec).Model(seed=7).save_weights("w.npz")
    for target in "tensorflow", "torch":
        arguments = "--target", target, "--weights", "w.npz", "-o", target
        assert run(*arguments, *flags, spec=spec) == (0, "", "")
    expected, found = dict(np.load("tensorflow")), dict(np.load("torch"))
    assert expected and expected.keys() == found.keys()
    for name, x in expected.items():
        np.testing.assert_allclose(found[name], x, atol=1e-4, strict=True)


def test_torch_names_a_missing_input_and_a_wrong_one(run):
    np.savez("in.npz", data=DATA)
    assert_refused(run("--target", "torch", "--inputs", "in.npz"), "lack `data_lens`")
    np.savez("in.npz", data=DATA, data_lens=[5, 1])
    assert_refused(run("--target", "torch", "--inputs", "in.npz"), "data_lens must be")


def test_without_torch_it_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert_refused(run("--target", "torch"), "pip install 'torch")


def test_weights_come_from_several_files_and_none_is_idle(run):
    weights = {"output.weight": np.ones([3, 4]), "output.bias": np.ones(4)}
    np.savez("a.npz", **{"output.weight": weights["output.weight"], "norm.scale": DATA})
    np.savez("b.npz", **{"head.bias": weights["output.bias"]})
    files = "--only", "outputs", "--weights", "a.npz", "--weights", "b.npz"
    assert_refused(run(*files), "b.npz gives no weight of this model")
    assert_refused(run(*files, "--move", "head=outptu"), "gives no weight of outptu")
    Path("epoch.001.pt").touch()
    assert_refused(run("--weights", "epoch.001"), "did you mean epoch.001.pt?")


def test_a_failing_python_layer_is_no_crash(run):
    spec = (
        SMALL_SPEC
        + '  wrong: python(data, function="math:nope")\noutputs: [wrong, output]'
    )
    assert_refused(run(spec=spec), "a `python` layer fails: AttributeError")
