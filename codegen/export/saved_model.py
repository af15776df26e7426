"""The model's call and its search as a TensorFlow SavedModel."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from codegen.export.trials import Mismatch, compare, trials
from codegen.ir.interface import called_outputs, lens_names
from codegen.network import Network
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError
from codegen.running.model import generated_module

_BEAM_SIZE = {"beam_size": np.int32(3)}


def write_saved_model(network: Network, weights: Arrays, folder: Path) -> None:
    graph, model = network._graph, generated_module(network, "tensorflow").Model()
    for path, variable in model.parameters().items():
        variable.assign(weights[path])
    methods: dict[str, tuple[Any, Network, dict[str, Any]]] = {}
    if called_outputs(graph):
        outputs = [part for part in graph.parts if part != "search"]
        methods["serving_default"] = model.__call__, network._other_part(outputs), {}
    if graph.searches:
        methods["search"] = model.search, network._other_part("search"), _BEAM_SIZE
    signatures = {
        name: tf.function(method).get_concrete_function(**_specs(part, settings))
        for name, (method, part, settings) in methods.items()
    }
    tf.saved_model.save(model, str(folder), signatures)

    served = tf.saved_model.load(str(folder))
    for name, (method, part, settings) in methods.items():
        for batch, expected in trials(part._graph, partial(_run, method, settings)):
            try:
                compare(_run(served.signatures[name], settings, batch), expected, batch)
            except (Mismatch, ValueError) as error:
                raise RunError(f"the SavedModel's `{name}` fails: {error}") from error


def _specs(part: Network, settings: dict[str, Any]) -> dict[str, Any]:
    specs = {name: tf.TensorSpec([], tf.int32, name) for name in settings}
    for name, node in part._graph.inputs.items():
        x = node.type
        specs[name] = tf.TensorSpec([dim.size for dim in x.dims], x.dtype, name)
        for lens in lens_names(name, x).values():
            specs[lens] = tf.TensorSpec([None], tf.int32, lens)
    return specs


def _run(method: Any, settings: dict[str, Any], batch: Arrays) -> Arrays:
    try:
        found = method(
            **{name: tf.constant(x) for name, x in (batch | settings).items()}
        )
    except tf.errors.OpError as error:
        raise ValueError(error.message) from error
    return {name: np.asarray(x.numpy()) for name, x in found.items()}
