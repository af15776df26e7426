"""`--format savedmodel`."""

import numpy as np
import pytest
import tensorflow as tf

from tests.export.test_rasr import small


@pytest.mark.slow
def test_the_call_and_the_search_are_signatures(export):
    model = export(small("lm_fusion"), "--format", "savedmodel", "-o", "served")
    served = tf.saved_model.load("served")
    data = np.random.default_rng(0).normal(size=[4, 17, 6]).astype("float32")
    batch = {"data": data, "data_lens": np.int32([17, 3, 9, 1])}
    labels = {"labels": np.ones([4, 2], "int32"), "labels_lens": np.int32([2, 1, 0, 2])}
    for name, method, more in (
        ("serving_default", model, labels),
        ("search", model.search, {"beam_size": np.int32(2)}),
    ):
        found = served.signatures[name](
            **tf.nest.map_structure(tf.constant, batch | more)
        )
        expected = method(**batch, **more)
        assert found.keys() == expected.keys()
        for key, x in expected.items():
            np.testing.assert_allclose(found[key], x, atol=1e-4)

    export(small("lm_fusion"), "--format=savedmodel", "--only=outputs", "-o", "served")
    assert list(tf.saved_model.load("served").signatures) == ["serving_default"]
