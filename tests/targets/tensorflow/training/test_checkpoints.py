"""`tf.train.Checkpoint` and partial loading, on whole models."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import randomize_weights
from tests.targets.tensorflow.training.tiny_goldens import TINY, tiny, weights_of


@pytest.mark.parametrize("name", TINY)
def test_a_checkpoint_restores_every_weight(name, tmp_path):
    module, _ = tiny(name)
    saved, restored = module.Model(seed=0), module.Model(seed=1)
    randomize_weights(saved.parameters())
    path = tf.train.Checkpoint(model=saved).write(str(tmp_path / "checkpoint"))
    tf.train.Checkpoint(model=restored).read(path).assert_consumed()
    np.testing.assert_equal(weights_of(restored), weights_of(saved))


def test_a_checkpoint_restores_batch_statistics_and_random_streams(tmp_path):
    module, batch = tiny("conformer")
    saved, restored = module.Model(seed=0), module.Model(seed=1)
    first = saved(**batch, training=True)["log_probs"]
    path = tf.train.Checkpoint(model=saved).write(str(tmp_path / "checkpoint"))
    tf.train.Checkpoint(model=restored).read(path).assert_consumed()

    assert weights_of(restored)["encoder.0.conv.batch_norm.mean"].all()
    np.testing.assert_equal(weights_of(restored), weights_of(saved))
    second = saved(**batch, training=True)["log_probs"]
    assert not np.allclose(second, first)
    np.testing.assert_array_equal(restored(**batch, training=True)["log_probs"], second)


def test_a_part_is_loaded_only_on_request_and_leaves_the_rest(tmp_path):
    module, _ = tiny("lm_fusion")
    model, path = module.Model(), str(tmp_path / "lm.npz")
    before = weights_of(model)
    part = {p: x + 1 for p, x in before.items() if p.startswith("decoder.lm.")}
    np.savez(path, **part)

    with pytest.raises(ValueError, match="encoder.weight is missing"):
        model.load_weights(path)
    np.testing.assert_equal(weights_of(model), before)
    model.load_weights(path, only="decoder.lm")
    assert len(part) == 6
    np.testing.assert_equal(weights_of(model), before | part)
