"""Runs cases in RETURNN, with random weights. It needs a process of its own.

Arguments: a folder, and the names of cases, or the numbers of random ones. Each gets a
sub-folder with `case.json`, checkpoints and `reference.npz`, or with `error.txt`.
"""

import copy
import os
import shutil
import sys
import traceback
from pathlib import Path

import numpy as np
import tensorflow as tf
from returnn.config import Config
from returnn.tensor import Dim, batch_dim, single_step_dim
from returnn.tf.network import TFNetwork
from returnn.util.basic import BehaviorVersion

from codegen import SpecError
from codegen.returnn.importer.reading.dim_tags import dim_name, dim_size, is_dim
from tests.helpers import nets
from tests.returnn.importer.branch_cases import SEARCH_ONLY
from tests.returnn.importer.cases import CASES
from tests.returnn.importer.net.random_cases import random_case

# With these warnings, RETURNN's results for a sequence alone are still promised.
HARMLESS = ("a batch's padding", "in evaluation too, and we do not", "becomes a copy")


def with_objects(value, dims):
    """`value` with the `Dim` objects and the arrays that JSON cannot hold."""
    if isinstance(value, dict):
        if value.get("class") == "constant" and isinstance(value.get("value"), list):
            array = np.array(value["value"])
            value = {**value, "value": array.astype(f"{array.dtype.kind}4")}
        return {with_objects(k, dims): with_objects(x, dims) for k, x in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_objects(item, dims) for item in value)
    if not is_dim(value):
        return value
    if is_dim(value, "batch") or is_dim(value, "step"):
        return batch_dim if is_dim(value, "batch") else single_step_dim
    if value not in dims:
        size = dim_size(value)
        kind = Dim.Types.Feature if size else Dim.Types.Spatial
        dims[value] = Dim(size and int(size), name=dim_name(value), kind=kind)
    return dims[value]


def construct(case, **flags):
    BehaviorVersion._reset()
    BehaviorVersion.set(case.version)
    inputs = {k: {**x, "available_for_inference": True} for k, x in case.inputs.items()}
    layers = copy.deepcopy(case.network)
    for path, definition in case.for_returnn.items():
        loop, _, name = path.rpartition("/")
        (layers[loop]["unit"] if loop else layers)[name] = definition
    inputs, layers = with_objects([inputs, layers], {})
    network = TFNetwork(config=Config({"extern_data": inputs}), **flags)
    for path in case.outputs:
        found = {"unit": layers}
        for name in path.split("/"):
            found = found.get("unit", found.get("subnetwork", {})).get(name, {})
        found["is_output_layer"] = True
    network.construct_from_dict(layers)
    return network


def in_our_layout(data):
    def rank(axis):
        dim = data.dims[axis]
        return 0 if dim.is_batch_dim() else 1 if dim.dimension is None else 2

    return data.copy_transpose(sorted(range(data.batch_ndim), key=rank))


def random_batch(case, network, rng):
    batch = {}
    for key in case.inputs:
        data = network.extern_data.data[key]
        lens = case.frames if key in ("data", *case.framewise) else case.labels
        shape = [size or max(lens) for size in data.shape]
        shape.insert(data.batch_dim_axis, len(lens))
        x = rng.integers(1, data.dim, shape) if data.sparse else rng.normal(size=shape)
        if key == "wanted":  # the gradient of TensorFlow's cross entropy relies on it
            x += (1 - x.sum(-1, keepdims=True)) / x.shape[-1]
        batch[key] = x.astype(data.dtype)
        if None in data.shape:
            batch[f"{key}_lens"] = np.array(lens, np.int32)
    return batch


def alone(network, batch, row):
    """One sequence as a batch, since RETURNN's older layers read padding."""
    found = {}
    for key, data in network.extern_data.data.items():
        if key not in batch:
            continue
        cuts = [slice(None)] * data.batch_ndim
        cuts[data.batch_dim_axis] = slice(row, row + 1)
        if f"{key}_lens" in batch:
            found[f"{key}_lens"] = lens = batch[f"{key}_lens"][row : row + 1]
            for axis in data.get_dynamic_axes():
                cuts[axis] = slice(lens[0])
        found[key] = batch[key][tuple(cuts)]
    return found


def feed(network, batch, row):
    values = {network.extern_data.get_batch_info().dim: 1}
    for key, x in alone(network, batch, row).items():
        data = network.extern_data.data[key.removesuffix("_lens")]
        is_lens = key.endswith("_lens")
        values[data.get_sequence_lengths() if is_lens else data.placeholder] = x
    return values


def results(case, network):
    fetches = {}
    for path in case.outputs:
        data = in_our_layout(network.get_layer(path).output)
        kind = "row" if data.have_batch_axis() else "all"
        fetches[f"{kind}:{path}"] = data.placeholder
        if len(sized := data.get_dynamic_axes()) == 1 and kind == "row":
            fetches[f"length:{path}"] = data.get_dynamic_size(sized[0])
    fetches["loss:"] = tf.convert_to_tensor(network.get_total_loss(), tf.float32)
    fetches["decay:"] = tf.convert_to_tensor(
        network.get_total_constraints(), tf.float32
    )
    return fetches


def gradients(network, fetches):
    """Of the losses and the sines of the outputs: for `data`, then for each variable."""
    objective = fetches["loss:"] + fetches["decay:"]
    for key, x in fetches.items():
        if key.startswith(("row:", "all:")) and x.dtype.is_floating:
            objective += tf.reduce_sum(tf.sin(x))
    data = network.extern_data.data["data"].placeholder
    learned = {x.ref() for x in network.get_trainable_params()}
    sources = [data, *network.get_params_list()]
    return [
        (
            tf.convert_to_tensor(gradient)
            if gradient is not None and (x is data or x.ref() in learned)
            else tf.zeros_like(x)
        )
        for x, gradient in zip(sources, tf.gradients(objective, sources), strict=True)
    ]


def save(network, session, path, values):
    for variable, value in zip(network.get_params_list(), values, strict=True):
        variable.load(value, session)
    if values:
        network.save_params_to_file(str(path), session)


def random_weight(variable, rng):
    # A meta loss has a variable `dummy`, which stays zero.
    value = rng.normal(0, 0.5, variable.shape) * ("/dummy" not in variable.name)
    return 0.5 + abs(value) if "variance" in variable.name else value


def record(case, folder):
    rng, found = np.random.default_rng(0), {}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        # With a plain False, RETURNN's loops have neither losses nor gradients.
        flag = case.is_training or tf.compat.v1.placeholder_with_default(False, ())
        network = construct(case, train_flag=flag, eval_flag=True)
        fetches = results(case, network)
        derived = gradients(network, fetches)
        network.initialize_params(session)
        weights = [random_weight(x, rng) for x in network.get_params_list()]
        save(network, session, folder / "model", weights)
        batch = random_batch(case, network, rng)
        for row in range(len(case.frames)):
            # A run may move statistics, so each starts from the same weights.
            for variable, value in zip(network.get_params_list(), weights, strict=True):
                variable.load(value, session)
            values, slopes = session.run([fetches, derived], feed(network, batch, row))
            found |= {f"{key}:{row}": x for key, x in values.items()}
            for path in case.outputs:
                for length in values.get(f"length:{path}", ()):
                    assert length <= values[f"row:{path}"].shape[1], "a false length"
                    layer = case.network.get(path, {})
                    if (
                        layer.get("class") == "rec"
                    ):  # as with a target that is too short
                        assert (
                            length == values[f"row:{path}"].shape[1]
                        ), "a false length"
                    if "loss" in layer and layer.get("target") in case.framewise:
                        assert (
                            length == case.frames[row]
                        ), "the target has no such length"
        # As checkpoints, so that they are converted as the weights are.
        found["gradient:"], *slopes = slopes
        save(network, session, folder / "gradients", slopes)
        save(network, session, folder / "zeros", [np.zeros_like(x) for x in slopes])
        found |= {f"last:{k}": x for k, x in alone(network, batch, row).items()}
    if case.beam_size:
        found |= best_hypotheses(case, folder, batch)
    np.savez(
        folder / "reference.npz", **found, **{f"input:{k}": x for k, x in batch.items()}
    )
    case.save(folder)
    return [*found.values(), *slopes]


def best_hypotheses(case, folder, batch):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        network = construct(case, train_flag=False, search_flag=True)
        network.load_params_from_file(str(folder / "model"), session)
        best = network.get_layer("_best").output.copy_as_batch_major()
        found = {}
        for row in range(len(case.frames)):
            fetches = best.placeholder, best.get_sequence_lengths()
            labels, lens = session.run(fetches, feed(network, batch, row))
            found[f"best::{row}"] = labels[0, : lens[0]]
        return found


def record_random(number, folder):
    """Grows a case by what both accept. A crash of the importer is no refusal."""

    def accepts(case):
        trial = folder / "trial"
        shutil.rmtree(trial, ignore_errors=True)
        trial.mkdir()
        case.save(folder)
        try:
            warnings = case.imported(trial).warnings
        except SpecError:
            return False
        if not all(any(x in found.message for x in HARMLESS) for found in warnings):
            return False
        try:
            values = record(case, trial)
        except Exception:
            return False
        # The sine of a large number, or of its rounding error, is noise.
        return all(np.all(np.abs(x.astype(float)) < 300) for x in values)

    is_native = bool(os.environ.get("NETGEN_NET_NATIVE"))
    record(random_case(nets.SEED, number, accepts, is_native), folder)


def record_search(case, folder):
    """For a network that only search can run."""
    rng = np.random.default_rng(0)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        network = construct(case, train_flag=False, search_flag=True)
        network.initialize_params(session)
        weights = [random_weight(x, rng) for x in network.get_params_list()]
        save(network, session, folder / "model", weights)
        batch = random_batch(case, network, rng)
    inputs = {f"input:{key}": x for key, x in batch.items()}
    np.savez(folder / "reference.npz", **best_hypotheses(case, folder, batch), **inputs)
    case.save(folder)


def main(root, *names):
    for name in names:
        folder = Path(root, name)
        folder.mkdir()
        try:
            if name in CASES:
                record(CASES[name], folder)
            elif name in SEARCH_ONLY:
                record_search(SEARCH_ONLY[name], folder)
            else:
                record_random(int(name), folder)
        except Exception:
            (folder / "error.txt").write_text(traceback.format_exc())


if __name__ == "__main__":
    main(*sys.argv[1:])
