"""From a network's text to a mistake or to a graph, in netgen and in RETURNN."""

import itertools
import json
import re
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
        module: dict[str, Any] = {"__name__": "generated"}
        exec(_load_anew(spec, text).render(), module)
        model = module["Model"](seed=0)
        tf.function(model).get_concrete_function(
            data=tf.TensorSpec([None, None, 80]),
            data_lens=tf.TensorSpec([None], tf.int32),
            training=True,
        )
        return model

    return Work(run, _size(run().trainable_variables))


def returnn(document: str) -> Work:
    from returnn.config import Config
    from returnn.tf.network import TFNetwork

    def run() -> Any:
        given = json.loads(Path(document).read_bytes())
        with tf.Graph().as_default():
            config = Config({"extern_data": given["extern_data"]})
            network = TFNetwork(config=config, train_flag=True)
            network.construct_from_dict(given["network"])
        return network

    return Work(run, _size([v for v in run().get_params_list() if v.trainable]))


def _load_anew(spec: str, text: str) -> codegen.Network:
    """With another comment each time, so that no cache of parsed files helps."""
    path = Path(spec).with_name(f"run{next(_RUNS)}-{id(text)}.yaml")
    path.write_text(f"{text}# {path.name}\n", encoding="utf-8")
    return codegen.load(path)


def _size(variables: list[Any]) -> dict[str, Any]:
    return {"weights": np.array(sum(v.shape.num_elements() for v in variables))}
