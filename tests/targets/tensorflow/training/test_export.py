"""A SavedModel runs in a process that has neither the generated file nor netgen."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from tests.targets.tensorflow.training.tiny_goldens import signature_of, tiny

SERVER = """
import sys

sys.modules["codegen"] = sys.modules["generated"] = None  # importing them fails

import numpy as np
import tensorflow as tf

loaded = tf.saved_model.load("exported")
batch = {name: tf.constant(x) for name, x in np.load("batch.npz").items()}
for name, function in loaded.signatures.items():
    wanted = function.structured_input_signature[1]
    np.savez(name, **function(**{key: batch[key] for key in wanted}))
"""


def export(model, batch, folder):
    """As docs/training.md does it."""
    inputs = signature_of(batch)
    call = tf.function(model.__call__, autograph=False)
    signatures = {"call": call.get_concrete_function(**inputs)}
    if hasattr(model, "search"):
        search = tf.function(model.search, autograph=False)
        source = {name: x for name, x in inputs.items() if "labels" not in name}
        beam_sizes = {"search_2": 2, "search": tf.TensorSpec([], tf.int32)}
        for name, beam_size in beam_sizes.items():
            signatures[name] = search.get_concrete_function(
                **source, beam_size=beam_size
            )
    tf.saved_model.save(model, str(folder), signatures)


@pytest.mark.slow  # the docs' examples export small models
@pytest.mark.parametrize(
    "name", ["transformer", "attention_decoder", "conformer", "lm_fusion"]
)
def test_an_exported_model_calls_and_searches_on_its_own(name, tmp_path):
    module, batch = tiny(name)
    model = module.Model()
    model(**batch, training=True)  # moves the batch statistics
    export(model, batch, tmp_path / "exported")
    np.savez(tmp_path / "batch.npz", **batch, beam_size=np.int32(3))
    command = [sys.executable, "-c", SERVER]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    expected = {"call": model(**batch)}
    if name != "conformer":
        expected["search_2"] = model.search(**batch, beam_size=2)
        expected["search"] = model.search(**batch, beam_size=3)
    for signature, outputs in expected.items():
        found = np.load(tmp_path / f"{signature}.npz")
        assert set(found) == set(outputs)
        for key, x in outputs.items():
            np.testing.assert_allclose(found[key], x, 1e-4, 1e-4, err_msg=key)
