"""Compiling specs and running the generated models, for any test.

TensorFlow is imported on first use, so that tests of the compiler alone start at once.
"""

import importlib.util
import itertools
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pytest

import codegen

MODES = ("eager", "graph", "xla")
each_target = pytest.mark.parametrize("target", ["tensorflow", "torch"])

# Generated modules live in files, because AutoGraph and tracebacks read their source.
_scratch = tempfile.TemporaryDirectory(prefix="netgen-tests-")
_numbers = itertools.count()


def _write(name, text):
    path = Path(_scratch.name, str(next(_numbers)), name)
    path.parent.mkdir()
    path.write_text(text, encoding="utf-8")
    return path


def load_text(yaml_text, params=None, only=None):
    """The checked network of a spec that is given as text, which may be indented."""
    path = _write("spec.yaml", textwrap.dedent(yaml_text))
    return codegen.load(path, params=params, only=only)


def build(spec, params=None, only=None, **render_options):
    """The imported generated module of a spec: its text, or a `Path` to it."""
    if isinstance(spec, Path):
        network = codegen.load(spec, params=params, only=only)
    else:
        network = load_text(spec, params, only)
    path = _write("generated.py", network.render(**render_options))
    module_spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(module_spec)
    module_spec.loader.exec_module(module)
    return module


def in_mode(mode, function, signature, autograph=True):
    """`function` as it runs in one of `MODES`, traced once for a list of TensorSpecs."""
    import tensorflow as tf

    if mode == "eager":
        return lambda *args: function(*tf.nest.map_structure(tf.constant, args))
    return tf.function(
        function,
        input_signature=signature,
        jit_compile={"graph": False, "xla": True}[mode],
        autograph=autograph,
    )


def randomize_weights(parameters, seed=0):
    """Gives every weight random values, since a zero bias would hide mistakes.

    Takes `model.parameters()`, and returns the new values by path, in float64.
    """
    rng = np.random.default_rng(seed)
    for _, weight in sorted(parameters.items()):
        weight.assign(rng.normal(0, 0.5, weight.shape).astype(np.float32))
    return {path: w.numpy().astype(np.float64) for path, w in parameters.items()}


def random_model(target, spec, params=None, **render_options):
    """A model with random weights, which are the same in each target.

    PyTorch's is a `TorchModel`, which is called like TensorFlow's.
    """
    model = build(spec, params, **render_options).Model()
    weights = randomize_weights(model.parameters())
    if target == "tensorflow":
        return model
    from tests.helpers.torch_models import TorchModel

    return TorchModel(spec, weights, params, **render_options)


def pad_batch(sequences, shape=None, fill=np.nan):
    """Stacks arrays, each padded with `fill` to `shape` (default: just large enough)."""
    if shape is None:
        shape = np.max([sequence.shape for sequence in sequences], axis=0)
    batch = np.full([len(sequences), *shape], fill, sequences[0].dtype)
    for row, sequence in enumerate(sequences):
        batch[(row, *map(slice, sequence.shape))] = sequence
    return batch
