"""`netgen import`: its files, its configs and its checkpoints."""

import numpy as np
import pytest
import yaml

from codegen.commands.main import main
from tests.returnn.importer.case import layer, linear
from tests.returnn.importer.importing import write_source
from tests.returnn.importer.layer_cases import scored

CONFIG = """\
from pathlib import Path
Path(__file__).with_name("ran").touch()
num_inputs, num_outputs, num_epochs, factor = 3, 4, 9, 0.25
def get_network(epoch, **kwargs):
    scaled = "source(0) * self.network.get_config().typed_value('factor')"
    return {
        "hidden": {"class": "linear", "activation": None, "n_out": 10 * epoch},
        "output": {"class": "eval", "from": "hidden", "eval": scaled},
    }
"""


@pytest.fixture
def run(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return main(["import", *map(str, arguments)]), *capfd.readouterr()

    return run


def save_checkpoint(**variables):
    import tensorflow as tf

    names = [name.replace("__", "/") for name in variables]
    tensors = [tf.constant(x, tf.float32) for x in variables.values()]
    tf.raw_ops.SaveV2(
        prefix="./model",
        tensor_names=names,
        shape_and_slices=[""] * len(names),
        tensors=tensors,
    )


def test_the_spec_goes_to_a_file_or_to_standard_output(run, tmp_path):
    source = write_source(tmp_path, {"output": linear()})
    assert run(source, "-o", "net.yaml") == (0, "", "")
    assert run(source) == (0, (tmp_path / "net.yaml").read_text(), "")


def test_a_problem_has_its_line_and_nothing_is_written(run, tmp_path):
    source = write_source(tmp_path, {"output": linear("odd"), "odd": layer("kenlm")})
    status, _, messages = run(source.name, "-o", "net.yaml")
    line = source.read_text().splitlines().index('  "odd": {') + 1
    assert status == 2 and messages.startswith(f"net.json:{line}:3: error: ")
    assert not (tmp_path / "net.yaml").exists()


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["-o", "net.json"], "must be different files"),
        (["--checkpoint", "model"], "both --checkpoint and --weights"),
        (
            ["--checkpoint", "model", "--weights", "w.npz"],
            "there is no file model.index",
        ),
    ],
)
def test_bad_arguments(arguments, words, run, tmp_path):
    status, printed, messages = run(
        write_source(tmp_path, {"output": linear()}), *arguments
    )
    assert (status, printed) == (2, "") and words in messages


@pytest.mark.parametrize(
    "text, words",
    [
        ("{", "invalid JSON"),
        ("[]", "no network"),
        ('{"network": {"a": 1}}', "no inputs"),
    ],
)
def test_bad_json(text, words, run, tmp_path):
    (tmp_path / "net.json").write_text(text)
    status, _, messages = run("net.json")
    assert status == 2 and words in messages


def test_a_config_runs_only_on_request(run, tmp_path):
    (tmp_path / "train.config").write_text(CONFIG)
    status, _, messages = run("train.config")
    assert status == 2 and "--execute" in messages
    assert not (tmp_path / "ran").exists()

    for arguments, size in [([], 90), (["--epoch", "2"], 20)]:
        status, text, messages = run("train.config", "--execute", *arguments)
        assert (status, messages) == (
            0,
            "netgen: running train.config in a child process\n",
        )
        spec = yaml.safe_load(text)
        assert spec["dims"]["hidden"] == size
        assert spec["network"]["output"] == "hidden * 0.25"


DIMS = """
from returnn.tensor import Dim, batch_dim
time, features = Dim(None, name="time"), Dim(6, name="features")
heads, head = Dim(2, name="part"), Dim(2, name="part")
extern_data = {"data": {"dim_tags": (batch_dim, time, features)}}
network = {
    "wide": {"class": "linear", "from": "data", "out_dim": heads * head},
    "parts": {"class": "split_dims", "from": "wide", "axis": heads * head, "dims": (heads, head)},
    "dropped": {"class": "dropout", "from": "parts", "dropout": 0.1, "dropout_noise_shape": {head: 1, heads: 2}},
    "output": {"class": "reduce", "from": "dropped", "mode": "sum", "axis": heads, "out_shape": {batch_dim, time, head}},
}
"""


def test_the_dim_objects_of_a_config_tell_equal_sizes_apart(run, tmp_path):
    pytest.importorskip("returnn")
    (tmp_path / "train.config").write_text(DIMS)
    status, text, messages = run("train.config", "--execute")
    assert status == 0, messages
    network = yaml.safe_load(text)["network"]
    assert network["parts"] == "split_dims(wide, dims=[part, part_2])"
    assert network["dropped"] == "dropout(parts, rate=0.1, axes=part)"
    assert network["output"] == "reduce_sum(dropped, axis=part)"


def test_a_failing_config_is_reported_at_its_line(run, tmp_path):
    (tmp_path / "train.config").write_text("size = 1\nnetwork = missing\n")
    status, _, messages = run("train.config", "--execute")
    assert (
        status == 2
        and "train.config:2:1: error: the config failed with NameError" in messages
    )


def test_each_variable_is_used_or_named(run, tmp_path):
    source = write_source(
        tmp_path, {"output": linear(), "aux": scored(with_bias=False)}
    )
    weight = np.arange(24).reshape(6, 4)
    save_checkpoint(output__W=weight, output__b=[0] * 4, old__W=[1], global_step=7)
    status, _, messages = run(
        source,
        "--output",
        "output",
        "--checkpoint",
        "model.index",
        "--weights",
        "w.npz",
    )
    assert status == 0
    assert "weights are zero: `aux_logits`\n" in messages
    assert "no use for these variables: `old/W`\n" in messages
    weights = np.load(tmp_path / "w.npz")
    assert sorted(weights) == ["aux_logits.weight", "output.bias", "output.weight"]
    np.testing.assert_array_equal(weights["output.weight"], weight)


def test_a_checkpoint_that_does_not_fit_writes_nothing(run, tmp_path):
    source = write_source(
        tmp_path, {"first": linear(), "output": linear("first", with_bias=False)}
    )
    save_checkpoint(first__W=np.zeros((6, 4)), output__W=np.zeros((4, 5)))
    status, _, messages = run(
        source, "-o", "net.yaml", "--checkpoint", "model", "--weights", "w.npz"
    )
    assert status == 2
    assert "there is no variable `first/b`" in messages
    assert "the shape [4, 5], but it needs [4, 4]" in messages
    assert not (tmp_path / "net.yaml").exists() and not (tmp_path / "w.npz").exists()


def test_a_damaged_checkpoint_is_reported(run, tmp_path):
    source = write_source(tmp_path, {"output": linear(with_bias=False)})
    save_checkpoint(output__W=np.ones((6, 4)))
    (tmp_path / "model.data-00000-of-00001").write_bytes(b"short")
    status, _, messages = run(source, "--checkpoint", "model", "--weights", "w.npz")
    assert status == 2 and "cannot read it" in messages
