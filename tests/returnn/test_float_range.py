"""No conversion turns a large weight into an infinity."""

import numpy as np
import pytest
import tensorflow as tf

from codegen import SpecError
from codegen.returnn.importer.checkpoints import convert_checkpoint
from codegen.returnn.target.checkpoints import read_checkpoint, write_checkpoint
from codegen.returnn.target.variables import Variable
from codegen.running.errors import RunError
from tests.returnn.importer.case import linear
from tests.returnn.importer.importing import imported

LARGE = np.full([6, 1], 1e300)
VARIABLES = {"output.weight": Variable("output/W", LARGE.shape)}
PROBLEM = "output.weight has a value that float32 cannot hold"


@pytest.fixture
def checkpoint(tmp_path):
    prefix = str(tmp_path / "model")
    tf.raw_ops.SaveV2(
        prefix=prefix, tensor_names=["output/W"], shape_and_slices=[""], tensors=[LARGE]
    )
    return prefix


def test_writing_a_checkpoint(tmp_path):
    with pytest.raises(RunError, match=PROBLEM):
        write_checkpoint(f"{tmp_path}/a", VARIABLES, {"output.weight": LARGE}, tmp_path)
    assert not list(tmp_path.iterdir())


def test_reading_a_checkpoint(checkpoint):
    with pytest.raises(RunError, match=PROBLEM):
        read_checkpoint(checkpoint, VARIABLES)


def test_importing_a_checkpoint(tmp_path, checkpoint):
    found = imported(tmp_path, {"output": linear(n_out=1, with_bias=False)})
    with pytest.raises(SpecError, match=PROBLEM):
        convert_checkpoint(found, checkpoint)
