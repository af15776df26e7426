"""`netgen export --stream` writes files that stream as the model does."""

from pathlib import Path

import numpy as np
import pytest

from tests.helpers.command_line import netgen
from tests.helpers.paths import GOLDEN
from tests.planning.streaming import test_layers, test_search
from tests.planning.streaming.feeding import (
    HEAD,
    as_arrays,
    as_inputs,
    joined,
    random_chunks,
    random_rows,
    streaming_model,
)

SPEC = HEAD + """
network:
  conv: {class: conv, from: x * speaker, out_dim: f, size: 3, stride: 2, padding: same}
  att: {class: self_attention, from: conv, heads: 2, mask: abs(key // 2 - query // 2) < 2}
  output: {class: gru, from: conv + att, out_dim: f}
"""


def exported(folder, spec, *flags):
    """The model, whose export is then in `folder / "out"`."""
    if not isinstance(spec, Path):
        (folder / "model.yaml").write_text(spec)
        spec = folder / "model.yaml"
    model = streaming_model("torch", spec)
    model.save_weights(folder / "w.npz")
    arguments = [
        "--weights",
        folder / "w.npz",
        "--stream",
        "time",
        "-o",
        folder / "out",
    ]
    done = netgen("export", str(spec), *map(str, arguments), *flags)
    assert done.returncode == 0, done.stderr.decode()
    return model


@pytest.mark.slow
@pytest.mark.each_class
def test_a_stream_in_onnx_runtime(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, rows = exported(tmp_path, SPEC), random_rows([21, 4])
    step, finish = (
        onnxruntime.InferenceSession(tmp_path / "out" / f"{name}.onnx")
        for name in ("step", "finish")
    )

    def run(session, given):
        names = [x.name for x in session.get_outputs()]
        found = session.run(
            names, {x.name: given[x.name] for x in session.get_inputs()}
        )
        return dict(zip(names, found, strict=True))

    following = step.get_modelmeta().custom_metadata_map
    state = {
        x.name: np.zeros([2, *x.shape[1:]], "int64" if "int" in x.type else "float32")
        for x in step.get_inputs()
        if f"STATE_{x.name}" in following
    }
    speaker, results = {"speaker": random_rows([2])[0]}, []
    for chunk in random_chunks(rows):
        results.append(run(step, state | speaker | as_inputs(chunk, spare=1)))
        state = {name: results[-1][following[f"STATE_{name}"]] for name in state}
    results.append(run(finish, state | speaker))
    whole = as_arrays(model(**as_inputs(rows), **speaker))
    for row, length in enumerate(whole["output_lens"]):
        expected = whole["output"][row, :length]
        np.testing.assert_allclose(joined(results, "output", row), expected, atol=1e-4)


LAYERS = [*test_layers.PROMPT, *test_layers.BOUNDED, *test_layers.GROWING]
LAYERS.remove("2 * speaker")  # an export has only the inputs that its outputs read


@pytest.mark.slow
@pytest.mark.parametrize("layer", LAYERS)
def test_each_layer_passes_the_trials_of_its_export(tmp_path, layer):
    exported(tmp_path, f"{HEAD}network:\n  output: {layer}")
    assert {x.name for x in (tmp_path / "out").iterdir()} == {
        "step.onnx",
        "finish.onnx",
    }


@pytest.mark.slow
def test_the_golden_conformer_passes_the_trials_of_its_export(tmp_path):
    text = (GOLDEN / "streaming" / "conformer.yaml").read_text()
    exported(
        tmp_path, text.replace("num_layers: 12", "num_layers: 2").replace("256", "16")
    )
    assert (tmp_path / "out" / "step.onnx").exists()


@pytest.mark.slow
def test_a_search_in_a_saved_model(tmp_path):
    tf = pytest.importorskip("tensorflow")
    spec = test_search.spec_for("attention", False)
    model = exported(tmp_path, spec, "--format", "savedmodel")
    loaded = tf.saved_model.load(tmp_path / "out")
    served = loaded.search_stream
    state = served.initial_state(tf.constant(2), beam_size=tf.constant(4))
    rows = random_rows([9, 3])
    for chunk in random_chunks(rows):
        _, state = served.step(
            state, **tf.nest.map_structure(tf.constant, as_inputs(chunk))
        )
    found = served.finish(state)
    for name, expected in model.search(**as_inputs(rows), beam_size=4).items():
        np.testing.assert_allclose(found[name], expected, atol=1e-4)
