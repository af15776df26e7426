"""Specs, hashes, job ids and weights files of format 1 open whole in every release.

If one of these fails, mend the code. The files in `stored/` never change.
"""

import json
import re
import shutil

import numpy as np
import pytest

from codegen.layers import CLASSES
from tests.format_1 import stored
from tests.format_1.stored import STORED
from tests.helpers.command_line import netgen

SPECS = sorted(STORED.glob("*.yaml"))
each_spec = pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)


@each_spec
def test_hash_job_ids_and_variable_names(spec):
    expected = json.loads(spec.with_suffix(".json").read_bytes())
    found = stored.identity_of(spec)
    assert {key: found.get(key) for key in expected} == expected


@each_spec
def test_the_weights_file_gives_the_stored_results(spec):
    expected = dict(np.load(spec.with_suffix(".results.npz")))
    keys = [key for key in expected if key.startswith("input: ")]
    inputs = {key.removeprefix("input: "): expected.pop(key) for key in keys}
    weights = spec.with_suffix(".weights.npz")
    found = stored.results_of(stored.new_model(spec), inputs, weights)
    assert found.keys() == expected.keys()
    for key, x in expected.items():
        assert (found[key].dtype, found[key].shape) == (x.dtype, x.shape), key
        np.testing.assert_allclose(found[key], x, 1e-3, 1e-4, err_msg=key)


def test_every_class_is_stored():
    used = {
        node.class_name
        for spec in SPECS
        for node in stored.build_graph(stored.read_spec(spec)).nodes
    }
    texts = "".join(spec.read_text(encoding="utf-8") for spec in SPECS)
    used |= set(re.findall(r"class: (eval|subnetwork)\b", texts))  # these have no node
    assert not CLASSES.keys() - used, "run `python -m tests.format_1.freeze`"


def test_updating_generated_files_leaves_these_alone(tmp_path):
    for path in STORED.glob("linear.*"):
        shutil.copy(path, tmp_path)
    before = stored.digests(tmp_path)
    assert netgen("check", "--update", tmp_path).returncode == 0
    assert before and before.items() <= stored.digests(tmp_path).items()
