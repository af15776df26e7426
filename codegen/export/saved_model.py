"""The model's call and its search as a TensorFlow SavedModel."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from codegen.export.saved_stream import SavedStream
from codegen.export.trials import Mismatch, compare, trials
from codegen.ir.interface import called_outputs, lens_names, used_inputs
from codegen.ir.nodes import Graph
from codegen.network import Network
from codegen.planning.streaming.plan import ADVANCE, CONCLUDE, SEARCH, plan_stream
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError
from codegen.running.model import import_source

_BEAM_SIZE = {"beam_size": np.int32(3)}


def write_saved_model(
    network: Network, weights: Arrays, folder: Path, stream: str | None = None
) -> None:
    graph = network._graph
    model = import_source(network.render(stream=stream), graph).Model()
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
    streams = _add_streams(network, model, stream) if stream else []
    tf.saved_model.save(model, str(folder), signatures)

    served = tf.saved_model.load(str(folder))
    for name, (method, part, settings) in methods.items():
        for batch, expected in trials(part._graph, partial(_run, method, settings)):
            try:
                compare(_run(served.signatures[name], settings, batch), expected, batch)
            except (Mismatch, ValueError) as error:
                raise RunError(f"the SavedModel's `{name}` fails: {error}") from error
    for each in streams:
        try:
            each.try_saved(served)
        except (Mismatch, ValueError, tf.errors.OpError) as error:
            raise RunError(f"the SavedModel's stream fails: {error}") from error


def _add_streams(network: Network, model: Any, dim: str) -> list[SavedStream]:
    """One for the outputs, and one for the searches over frames, if it has them."""
    graph = network._graph
    plan = plan_stream(graph, network._canonical.values, dim)
    streams = []
    for name, program, settings in ("stream", ADVANCE, {}), (
        "search_stream",
        SEARCH,
        _BEAM_SIZE,
    ):
        if program in plan.programs:
            parts = [program, *[CONCLUDE] * (program == ADVANCE)]
            nodes = [
                n
                for part in parts
                if part in plan.programs
                for n in plan.programs[part].nodes
            ]
            specs = input_specs(graph, used_inputs(graph, nodes))
            streams.append(SavedStream(name, model, graph, plan.axis, specs, settings))
    return streams


def _specs(part: Network, settings: dict[str, Any]) -> dict[str, Any]:
    specs = {name: tf.TensorSpec([], tf.int32, name) for name in settings}
    return specs | input_specs(part._graph, part._graph.inputs)


def input_specs(graph: Graph, names: Iterable[str]) -> dict[str, Any]:
    specs = {}
    for name in names:
        x = graph.inputs[name].type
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
