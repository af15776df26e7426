"""From a network's text to a mistake or to a graph, in netgen and in RETURNN."""

import itertools
import json
import re
import runpy
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import codegen
from benchmarks.models.cases import Work

_RUNS = itertools.count()


def shape_error(spec: str) -> Work:
    """The last layer gets a sum of two tensors of different sizes."""
    text = Path(spec).read_text(encoding="utf-8")
    wrong = "  wrong: output + concat(output, output)\n"
    text = re.sub("^network:\n", f"network:\n{wrong}", text, flags=re.MULTILINE)

    def run() -> None:
        try:
            _load_anew(spec, text)
        except codegen.SpecError as error:
            assert "concat(output, output)" in str(error)
        else:
            raise AssertionError("the mistake was not found")

    return Work(run, {})


def traced(spec: str) -> Work:
    text = Path(spec).read_text(encoding="utf-8")

    def run() -> Any:
        source = Path(spec).with_name(f"model{next(_RUNS)}.py")
        source.write_text(_load_anew(spec, text).render(), encoding="utf-8")
        model = runpy.run_path(str(source))["Model"](seed=0)
        tf.function(model).get_concrete_function(
            data=tf.TensorSpec([None, None, 80]),
            data_lens=tf.TensorSpec([None], tf.int32),
            training=True,
        )
        return model

    return Work(run, _size(run().trainable_variables))


def returnn(document: str) -> Work:
    variables = _construct(document).get_params_list()
    size = _size([variable for variable in variables if variable.trainable])
    return Work(lambda: _construct(document), size)


def returnn_weights(document: str) -> Work:
    """A generated model draws its weights when it is made. RETURNN does so later."""
    variables = _construct(document).get_params_list()
    initializers = [variable.initializer for variable in variables]

    def run() -> None:
        with tf.compat.v1.Session(graph=variables[0].graph) as session:
            session.run(initializers)

    return Work(run, {})


def _construct(document: str) -> Any:
    from returnn.config import Config
    from returnn.log import log
    from returnn.tf.network import TFNetwork

    log.initialize(verbosity=[0])  # or it prints each layer
    tf.get_logger().setLevel("ERROR")
    given = json.loads(Path(document).read_bytes())
    with tf.Graph().as_default():
        config = Config({"extern_data": given["extern_data"]})
        network = TFNetwork(config=config, train_flag=True)
        network.construct_from_dict(given["network"])
    return network


def _load_anew(spec: str, text: str) -> codegen.Network:
    """With another comment each time, so that no cache of parsed files helps."""
    path = Path(spec).with_name(f"run{next(_RUNS)}-{id(text)}.yaml")
    path.write_text(f"{text}# {path.name}\n", encoding="utf-8")
    return codegen.load(path)


def _size(variables: list[Any]) -> dict[str, Any]:
    return {"weights": np.array(sum(v.shape.num_elements() for v in variables))}
