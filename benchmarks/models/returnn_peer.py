"""The attention decoder in RETURNN, with TensorFlow's own LSTM cell: no native op."""

import re
import warnings
from typing import Any

import numpy as np
import tensorflow as tf
from returnn.config import Config
from returnn.log import log
from returnn.tf.network import TFNetwork
from returnn.tf.updater import Updater

from benchmarks.models import cases
from benchmarks.models.cases import EMBED, HIDDEN, LABELS, POOL, Arrays, Work

LSTM = {
    "class": "rec",
    "unit": "standardlstm",
    "unit_opts": {"forget_bias": 0.0},
    "n_out": HIDDEN,
}
PROJECTION = {"class": "linear", "activation": None, "with_bias": False}
STEP = {
    "embed": {**PROJECTION, "from": "prev:output", "n_out": EMBED},
    "state": {**LSTM, "from": ["embed", "prev:context"]},
    "query": {**PROJECTION, "from": "state", "n_out": HIDDEN},
    "feedback": {**PROJECTION, "from": "prev:summed_weights", "n_out": HIDDEN},
    "energy_in": {
        "class": "combine",
        "kind": "add",
        "from": ["base:keys", "feedback", "query"],
        "n_out": HIDDEN,
    },
    "energy_tanh": {"class": "activation", "activation": "tanh", "from": "energy_in"},
    "energy": {**PROJECTION, "from": "energy_tanh", "n_out": 1},
    "weights": {"class": "softmax_over_spatial", "from": "energy"},
    "summed_weights": {
        "class": "combine",
        "kind": "add",
        "from": ["prev:summed_weights", "weights"],
        "out_type": {"dim": 1, "shape": (None, 1)},
    },
    "heads": {
        "class": "generic_attention",
        "weights": "weights",
        "base": "base:encoder",
    },
    "context": {"class": "merge_dims", "from": "heads", "axes": "static"},
    "logits": {
        "class": "softmax",
        "from": ["state", "embed", "context"],
        "target": "labels",
        "loss": "ce",
        "loss_opts": {"use_normalized_loss": True},
    },
    "output": {
        "class": "choice",
        "from": "logits",
        "target": "labels",
        "beam_size": cases.BEAM,
        "initial_output": 0,
        "length_normalization": False,
    },
    # As in netgen, each sequence has its own limit.
    "end": {
        "class": "eval",
        "from": ["output", ":i", "base:limit"],
        "eval": "tf.logical_or(tf.equal(source(0), 0), source(1) + 1 >= source(2))",
        "out_type": {"dtype": "bool", "dim": 2},
    },
}
NETWORK = {
    "fw": {**LSTM, "from": "data", "direction": 1},
    "bw": {**LSTM, "from": "data", "direction": -1},
    "both": {"class": "copy", "from": ["fw", "bw"]},
    # No output of an LSTM is below -1. With "same", windows would move with the batch.
    "masked": {"class": "seq_len_mask", "from": "both", "mask_value": -1.0},
    "padded": {
        "class": "pad",
        "from": "masked",
        "axes": "T",
        "padding": (1, 2),
        "value": -1.0,
    },
    "encoder": {
        "class": "pool",
        "from": "padded",
        "mode": "max",
        "pool_size": (POOL,),
        "use_channel_first": False,
    },
    "limit": {"class": "length", "from": "encoder"},
    "keys": {"class": "linear", "activation": None, "from": "encoder", "n_out": HIDDEN},
    "decoder": {
        "class": "rec",
        "from": [],
        "unit": STEP,
        "target": "labels",
        "max_seq_len": "max_len_from('base:encoder')",
        "include_eos": True,
        "is_output_layer": True,
    },
}


def decoder_training() -> Work:
    config, network, session = _construct(train_flag=True)
    feed = _feed(network, cases.speech_batch())
    loss, variables = network.get_objective(), network.get_trainable_params()
    gradients = [tf.convert_to_tensor(x) for x in tf.gradients(loss, variables)]
    results = {"loss": session.run(loss, feed)}
    for variable, gradient in zip(variables, session.run(gradients, feed), strict=True):
        if "lstm_cell" in variable.name:
            gradient = _swap_gates(gradient)
        shapes = _netgen_shapes(variable)
        parts = np.split(gradient, [-HIDDEN]) if len(shapes) > 1 else [gradient]
        results.update(zip(shapes, parts, strict=True))
    updater = Updater(config, network, initial_learning_rate=1e-4)
    updater.set_trainable_vars(variables)
    updater.init_optimizer_vars(session)
    updater.set_learning_rate(1e-4, session)
    step = [loss, updater.get_optim_op()]
    return Work(lambda: session.run(step, feed), results)


def decoder_search() -> Work:
    _, network, session = _construct(search_flag=True)
    feed, decoder = _feed(network, cases.utterances()), network.get_layer("decoder")
    output = decoder.output.copy_as_batch_major()
    scores = decoder.get_search_choices().beam_scores
    fetches = [output.placeholder, output.get_sequence_lengths(), scores]
    labels, lens, scores = session.run(fetches, feed)
    labels, lens = labels[:: cases.BEAM], lens[:: cases.BEAM]
    labels = labels * (np.arange(labels.shape[1]) < lens[:, None])
    results = {"labels": labels, "lens": lens, "scores": scores}
    return Work(lambda: session.run(fetches, feed), results)


def _construct(**flags: bool) -> tuple[Any, Any, Any]:
    tf.compat.v1.disable_eager_execution()
    tf.compat.v1.disable_control_flow_v2()  # as RETURNN's own start-up does
    tf.get_logger().setLevel("FATAL")  # it uses much that is deprecated
    warnings.filterwarnings("ignore", ".*is deprecated")
    log.initialize(verbosity=[0])
    labels = {"dim": LABELS, "sparse": True, "available_for_inference": False}
    extern_data = {"data": {"dim": cases.MFCC}, "labels": labels}
    config = Config({"extern_data": extern_data, "optimizer": {"class": "adam"}})
    # The first session sizes the thread pools, and RETURNN's would have at least two.
    session = tf.compat.v1.Session()
    network = TFNetwork(config=config, **flags)
    network.construct_from_dict(NETWORK)
    network.initialize_params(session)
    for variable in network.get_params_list():
        shapes = _netgen_shapes(variable).items()
        value = np.concatenate([cases.weight(path, shape) for path, shape in shapes])
        is_lstm = "lstm_cell" in variable.name
        variable.load(_swap_gates(value) if is_lstm else value, session)
    return config, network, session


def _netgen_shapes(variable: Any) -> dict[str, list[int]]:
    """netgen's weights that are stacked in a variable."""
    layer = re.sub(r"/(rec|rnn|lstm_cell)\b", "", variable.op.name)
    layer, _, name = layer.replace("/", ".").rpartition(".")
    shape = variable.shape.as_list()
    if name != "kernel":
        return {f"{layer}.{'weight' if name == 'W' else 'bias'}": shape}
    return {
        f"{layer}.weight": [shape[0] - HIDDEN, shape[1]],
        f"{layer}.recurrent_weight": [HIDDEN, shape[1]],
    }


def _swap_gates(x: Any) -> Any:
    """Between netgen's order and TensorFlow's, which has the candidate second."""
    first, second, third, last = np.split(x, 4, axis=-1)
    return np.concatenate([first, third, second, last], axis=-1)


def _feed(network: Any, batch: Arrays) -> dict[Any, Any]:
    feed = {network.extern_data.get_batch_info().dim: len(batch["data"])}
    for name, data in network.extern_data.data.items():
        if name in batch:
            feed[data.placeholder] = batch[name]
            feed[data.get_sequence_lengths()] = batch[f"{name}_lens"]
    return feed
