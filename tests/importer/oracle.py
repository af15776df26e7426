"""Runs cases in RETURNN, with random weights. It needs a process of its own.

Arguments: a folder, and names of cases that have one behaviour version. Each gets a
sub-folder with a checkpoint and `reference.npz`, or with `error.txt`.
"""

import copy
import sys
import traceback
from pathlib import Path

import numpy as np
import tensorflow as tf
from returnn.config import Config
from returnn.tf.network import TFNetwork
from returnn.util.basic import BehaviorVersion

from tests.importer.cases import CASES


def construct(case, **flags):
    inputs = {k: {**x, "available_for_inference": True} for k, x in case.inputs.items()}
    network = TFNetwork(
        config=Config({"extern_data": inputs}), train_flag=False, **flags
    )
    layers = copy.deepcopy(case.network)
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
        lens = case.frames if key == "data" else case.labels
        shape = [len(lens), *(size or max(lens) for size in data.shape)]
        x = rng.integers(1, data.dim, shape) if data.sparse else rng.normal(size=shape)
        batch[key] = x.astype(data.dtype)
        if None in data.shape:
            batch[f"{key}_lens"] = np.array(lens, np.int32)
    return batch


def feed(case, network, batch, row):
    """One sequence alone, since RETURNN's older layers read padding."""
    values = {network.extern_data.get_batch_info().dim: 1}
    for key in case.inputs:
        data, x = network.extern_data.data[key], batch[key][row : row + 1]
        if f"{key}_lens" in batch:
            length = batch[f"{key}_lens"][row]
            x, values[data.get_sequence_lengths()] = x[:, :length], [length]
        values[data.placeholder] = x
    return values


def record(case, folder):
    rng, found = np.random.default_rng(0), {}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        network = construct(case, eval_flag=True)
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
        network.initialize_params(session)
        for variable in network.get_params_list():
            value = rng.normal(0, 0.5, variable.shape)
            variable.load(
                0.5 + abs(value) if "variance" in variable.name else value, session
            )
        if network.get_params_list():
            network.save_params_to_file(str(folder / "model"), session)
        batch = random_batch(case, network, rng)
        for row in range(len(case.frames)):
            values = session.run(fetches, feed(case, network, batch, row))
            found |= {f"{key}:{row}": x for key, x in values.items()}
    if case.beam_size:
        found |= best_hypotheses(case, folder, batch)
    np.savez(
        folder / "reference.npz", **found, **{f"input:{k}": x for k, x in batch.items()}
    )


def best_hypotheses(case, folder, batch):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        network = construct(case, search_flag=True)
        network.load_params_from_file(str(folder / "model"), session)
        best = network.get_layer("_best").output.copy_as_batch_major()
        found = {}
        for row in range(len(case.frames)):
            fetches = best.placeholder, best.get_sequence_lengths()
            labels, lens = session.run(fetches, feed(case, network, batch, row))
            found[f"best::{row}"] = labels[0, : lens[0]]
        return found


def main(root, *names):
    BehaviorVersion.set(CASES[names[0]].version)
    for name in names:
        folder = Path(root, name)
        folder.mkdir()
        try:
            record(CASES[name], folder)
        except Exception:
            (folder / "error.txt").write_text(traceback.format_exc())


if __name__ == "__main__":
    main(*sys.argv[1:])
