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
def test_hashes_of_parts_and_later_job_ids(spec):
    expected = json.loads(spec.with_suffix(".later.json").read_bytes())
    found = stored.later_identity_of(spec)
    assert {key: found.get(key) for key in expected} == expected


@each_spec
def test_the_weights_file_gives_the_stored_results(spec):
    inputs, expected = inputs_and_results(spec)
    weights = spec.with_suffix(".weights.npz")
    assert_same(stored.results_of(stored.new_model(spec), inputs, weights), expected)


@pytest.mark.parametrize(
    "spec",
    list(filter(stored.runs_in_torch, SPECS)),
    ids=lambda path: path.stem,
)
def test_it_gives_them_in_torch_too(spec):
    """But for the first weights and the random numbers, which are PyTorch's own."""
    from tests.helpers.torch_models import TorchModel, as_arrays

    inputs, expected = inputs_and_results(spec)
    model = TorchModel(spec)
    model.module.load_weights(spec.with_suffix(".weights.npz"))
    layout = json.loads(spec.with_suffix(".state_dict.json").read_bytes())
    # In order, since an optimiser's stored state goes by position.
    assert list(stored.layout_of(model.module).items()) == list(layout.items())
    groups = {"call": model(**inputs)}
    if hasattr(model.module, "search"):
        groups["search"] = model.search(**inputs, beam_size=stored.BEAM_SIZE)
    if hasattr(model.module, "losses"):
        for name, loss in model.module.losses(**inputs).items():
            groups[f"loss {name}"] = as_arrays(loss._asdict())
    if not any(
        node.is_random for node in stored.build_graph(stored.read_spec(spec)).nodes
    ):
        groups["training"] = model(**inputs, training=True)
        fixed = [p for p, w in model.module._weights.items() if not w.is_trainable]
        groups["statistics"] = {path: model.weights()[path] for path in fixed}
    found = {f"{group}: {k}": x for group in groups for k, x in groups[group].items()}
    expected = {k: x for k, x in expected.items() if k.split(": ")[0] in groups}
    for key in [key for key in expected if key.startswith("search: drawn")]:
        del found[key], expected[key]
    assert_same(found, expected)


def inputs_and_results(spec):
    results = dict(np.load(spec.with_suffix(".results.npz")))
    keys = [key for key in results if key.startswith("input: ")]
    return {key.removeprefix("input: "): results.pop(key) for key in keys}, results


def assert_same(found, expected):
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
