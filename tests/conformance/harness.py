"""Runs one entry's model, forward and backward, and compares it with the reference."""

import functools
import inspect
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tests.conformance.batches import Batches
from tests.helpers.models import MODES, build, in_mode, pad_batch, randomize_weights
from tests.targets.tensorflow.numerics import kernel_registry

# The loss is sum(sin(y + PHASE)) over all outputs. It weighs each value differently
# wherever that stands in the batch, and it sends a gradient into the padding too.
PHASE = 0.3


class Result(NamedTuple):
    outputs: dict
    input_gradients: dict
    weight_gradients: dict


class Subject:
    """An entry's model with random weights, traced at most once for each mode.

    In the mode "torch" it is the PyTorch model, with the same weights.
    """

    def __init__(self, entry, **render_options):
        self.entry, self.batches = entry, Batches(entry)
        self.render_options = render_options
        self.model = build(entry.spec, **render_options).Model()
        self.weights = randomize_weights(self.model.parameters())
        self.signature = {
            name: tf.TensorSpec(self.batches.static_shape(name), x.dtype)
            for name, x in self.batches.arguments(self.batches.rows).items()
        }
        # Without AutoGraph: that is quicker, and generated code must not rely on it.
        self.functions = {
            mode: in_mode(mode, self._step, [self.signature], autograph=False)
            for mode in MODES
        }

    def _step(self, arguments):
        floats = {name: x for name, x in arguments.items() if x.dtype.is_floating}
        weights = {p: w for p, w in self.model.parameters().items() if w.trainable}
        with tf.GradientTape() as tape:
            tape.watch(floats)
            outputs = self.model(**arguments)
            loss = tf.zeros([])
            for y in outputs.values():
                if y.dtype.is_floating:
                    loss += tf.reduce_sum(tf.sin(y + PHASE))
        gradients = tape.gradient(loss, (floats, weights), unconnected_gradients="zero")
        return Result(outputs, *tf.nest.map_structure(tf.convert_to_tensor, gradients))

    @functools.cached_property
    def torch_model(self):
        from tests.helpers.torch_models import TorchModel

        return TorchModel(
            self.entry.spec, self.model.parameters(), **self.render_options
        )

    def _run_in_torch(self, arguments):
        from tests.helpers.torch_models import as_arrays

        outputs, inputs = self.torch_model.results(arguments, losses=False)
        terms = [(y + PHASE).sin() for y in outputs.values()]
        return Result(as_arrays(outputs), *self.torch_model.gradients(terms, inputs))

    def run(self, mode, arguments):
        if mode == "torch":
            return self._run_in_torch(arguments)
        return tf.nest.map_structure(np.asarray, self.functions[mode](arguments))

    def reference(self, row, weights):
        known = {name: widened(x) for name, x in row.items()} | {"w": weights}
        outputs = {}
        for name, function in self.entry.expected.items():
            wanted = inspect.signature(function).parameters.keys() & known.keys()
            outputs[name] = np.asarray(function(**{key: known[key] for key in wanted}))
        return outputs

    def reference_loss(self, rows, weights):
        outputs = [y for row in rows for y in self.reference(row, weights).values()]
        return sum(np.sin(y + PHASE).sum() for y in outputs if y.dtype.kind == "f")


def widened(x):
    return x.astype(np.float64) if x.dtype.kind == "f" else x


def assert_close(actual, expected, what, tolerance=1e-4):
    assert actual.shape == expected.shape, f"shape of {what}"
    assert actual.dtype.kind == expected.dtype.kind, f"dtype of {what}"
    np.testing.assert_allclose(
        actual, expected, tolerance, tolerance, equal_nan=False, err_msg=what
    )


def assert_rows(batch, rows, what):
    """The batch holds exactly these rows, and zeros around them."""
    for row in rows:
        assert row.ndim == batch.ndim - 1, f"rank of {what}"
        assert all(np.less_equal(row.shape, batch.shape[1:])), f"shape of {what}"
    assert_close(batch, pad_batch(rows, batch.shape[1:], 0), what)
    real = pad_batch([np.ones(row.shape, bool) for row in rows], batch.shape[1:], False)
    assert not batch[~real].any(), f"the padding of {what} is not zero"


def output_lens(outputs, name):
    """The lengths of each dynamic axis of an output."""
    names = [f"{name}_lens", *(f"{name}_lens_{i}" for i in range(outputs[name].ndim))]
    return [outputs[key] for key in names if key in outputs]


def check_outputs(subject, result, rows, what):
    """Values, lengths and static sizes equal the reference's; the padding is zero."""
    references = [subject.reference(row, subject.weights) for row in rows]
    for name in subject.entry.expected:
        y, lens = result.outputs[name], output_lens(result.outputs, name)
        expected = [reference[name] for reference in references]
        shapes = [
            (*(int(n[row]) for n in lens), *y.shape[1 + len(lens) :])
            for row in range(len(y))
        ]
        assert shapes == [x.shape for x in expected], f"lengths of {name}, {what}"
        assert all(n.dtype == np.int32 for n in lens), f"dtype of {name}'s lengths"
        assert_rows(y, expected, f"{name}, {what}")


def check_gradients_equal_alone(subject, result, alone, what):
    """A batch's gradients are those of its sequences alone, and zero in the padding."""
    for name, gradient in result.input_gradients.items():
        axis = subject.batches.batch_axis(name)
        rows = [single.input_gradients[name].squeeze(axis) for single in alone]
        assert_rows(np.moveaxis(gradient, axis, 0), rows, f"gradient of {name}, {what}")
    for path, gradient in result.weight_gradients.items():
        total = np.sum([single.weight_gradients[path] for single in alone], axis=0)
        assert_close(gradient, total, f"gradient of {path}, {what}")


def check_gradients_equal_slopes(subject, result, row):
    """One sequence's gradients give the reference's slope, in a random direction."""
    rng, step = np.random.default_rng(1), 1e-6

    def loss(name, change):
        if name in row:
            moved = row | {name: row[name] + change.reshape(row[name].shape)}
            return subject.reference_loss([moved], subject.weights)
        moved = subject.weights | {name: subject.weights[name] + change}
        return subject.reference_loss([row], moved)

    for name, gradient in (result.input_gradients | result.weight_gradients).items():
        direction = rng.normal(size=gradient.shape)
        rise = loss(name, step * direction) - loss(name, -step * direction)
        slope = np.asarray(np.sum(gradient * direction))
        assert_close(slope, np.asarray(rise / (2 * step)), f"slope along {name}", 2e-3)


def check_static_sizes(subject):
    """With unknown batch size and lengths, tracing still knows every static size."""
    outputs = subject.functions["graph"].get_concrete_function().structured_outputs[0]
    for name in subject.entry.expected:
        y = outputs[name]
        count = sum(key.startswith(f"{name}_lens") for key in outputs)
        assert y.shape[1 + count :].is_fully_defined(), f"{name} has shape {y.shape}"


def check_floats_stay_on_a_gpu(subject):
    """By the kernel registry, so that it needs no GPU."""
    if kernel_registry.has_gpu_kernels():
        function = subject.functions["graph"].get_concrete_function()
        assert not kernel_registry.floats_on_the_host(function)


def check_weights_are_all_used(subject):
    """The model has no weight that the reference does not know."""
    read = set()

    class Recorder(dict):
        def __getitem__(self, path):
            read.add(path)
            return super().__getitem__(path)

    subject.reference(subject.batches.rows[0], Recorder(subject.weights))
    assert read == subject.weights.keys()


def check_empty_batches(subject, mode):
    """Dynamic axes of size 0, and batch size 0, work forward and backward."""
    batches = subject.batches
    rows = [batches.emptied(row) for row in batches.rows[:2]]
    result = subject.run(mode, batches.arguments(rows))
    check_outputs(subject, result, rows, f"{mode}, empty axes")
    for name, gradient in (result.input_gradients | result.weight_gradients).items():
        assert np.isfinite(gradient).all(), f"gradient of {name}, {mode}, empty axes"
    for spare in (0, 3):
        result = subject.run(mode, batches.without_rows(spare))
        for name, y in result.outputs.items():
            assert len(y) == 0, f"{name}, {mode}, batch size 0"
        for path, gradient in result.weight_gradients.items():
            assert not gradient.any(), f"gradient of {path}, {mode}, batch size 0"
