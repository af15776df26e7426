"""A stream's three methods in a SavedModel."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from codegen.export.stream_trials import chunk_names, trial_chunks
from codegen.export.trials import compare
from codegen.ir.nodes import Graph
from codegen.planning.streaming.axis import StreamedAxis
from codegen.running.arrays import Arrays


class SavedStream:
    """Gives the model an attribute `name` with the three, each traced once.

    `inputs` has the `TensorSpec` of each, and `settings` an example of a `beam_size`.
    """

    def __init__(
        self,
        name: str,
        model: Any,
        graph: Graph,
        axis: StreamedAxis,
        inputs: dict[str, Any],
        settings: dict[str, Any],
    ) -> None:
        self._name, self._model, self._settings = name, model, settings
        self._graph, self._axis = graph, axis
        self._of_step = inputs
        self._of_finish = {
            n: inputs[n] for n in inputs.keys() - chunk_names(graph, axis)
        }
        # The batch, the beam and what grows are the axes that differ between these.
        small, large = (
            model.initial_state(size, **dict.fromkeys(settings, size))
            for size in (1, 2)
        )
        state = {}
        for key, x in small.items():
            sizes = zip(x.shape, large[key].shape, strict=True)
            state[key] = tf.TensorSpec(
                [a if a == b > 0 else None for a, b in sizes], x.dtype
            )

        count = tf.TensorSpec([], tf.int32)
        traced = tf.Module()
        for method, arguments, keywords in [
            ("initial_state", [count], dict.fromkeys(settings, count)),
            ("step", [state], self._of_step),
            ("finish", [state], self._of_finish),
        ]:
            function = tf.function(getattr(model, method))
            function.get_concrete_function(*arguments, **keywords)
            setattr(traced, method, function)
        setattr(model, name, traced)

    def try_saved(self, loaded: Any) -> None:
        found = self._run(getattr(loaded, self._name))
        for own, expected in zip(found, self._run(self._model), strict=True):
            compare(own, expected, {})

    def _run(self, model: Any) -> list[Arrays]:
        def given(arrays: dict[str, Any], names: dict[str, Any]) -> dict[str, Any]:
            return {name: tf.constant(arrays[name]) for name in names}

        settings = given(self._settings, self._settings)
        state, results = model.initial_state(tf.constant(2), **settings), []
        for inputs in trial_chunks(self._graph, self._axis, 2):
            outputs, state = model.step(state, **given(inputs, self._of_step))
            results += [outputs, model.finish(state, **given(inputs, self._of_finish))]
        return [{name: np.asarray(x) for name, x in each.items()} for each in results]
