"""Runs a spec as our own model and in RETURNN, with the same weights and inputs."""

import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np

from codegen.ir.interface import called_outputs
from codegen.returnn.target import search_only_weights, variables_of

SCRIPT = Path(__file__).with_name("in_returnn.py")
BEAM_SIZE, PHASE, TOLERANCE = 3, 0.3, 1e-4


def run_in_returnn(comparisons):
    """All in one process, since RETURNN takes seconds to start."""
    folders = [str(comparison.folder) for comparison in comparisons]
    done = subprocess.run(
        [sys.executable, SCRIPT, *folders], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


def random_batch(network, lengths, fill=7):
    """Rows of these lengths. The padding holds `fill`, or among labels the last one."""
    rng, batch = np.random.default_rng(0), {}
    rows = len(next(iter(lengths.values())))
    for name, node in network._graph.inputs.items():
        x = node.type
        shape = [
            d.size or (max(lengths[d.path]) if d.is_dynamic else rows) for d in x.dims
        ]
        if x.sparse:
            values = rng.integers(1, x.sparse.size, shape)
        else:
            values = (
                rng.normal(size=shape)
                if x.dtype == "float32"
                else rng.integers(0, 5, shape)
            )
        batch[name] = np.asarray(values).astype(x.dtype)
        for dim in x.dynamic_dims:
            batch[f"{name}_lens"] = np.array(lengths[dim.path], np.int32)
            axes = (x.dims.index(x.batch), x.dims.index(dim))
            for row, length in zip(
                np.moveaxis(batch[name], axes, (0, 1)), lengths[dim.path], strict=True
            ):
                row[length:] = x.sparse.size - 1 if x.sparse else fill
    return batch


class Comparison:
    """Writes the job for `in_returnn.py`. After `run_in_returnn`, `check` compares."""

    def __init__(
        self, network, batch, folder, training=False, optimize=True, stddev=0.5
    ):
        from codegen.returnn.target.checkpoints import write_checkpoint

        self.graph, self.batch, self.folder = network._graph, batch, Path(folder)
        self.training = training
        self.folder.mkdir(parents=True)
        config = network.render("returnn", optimize=optimize)
        (self.folder / "config.py").write_text(config, encoding="utf-8")
        module = ModuleType("generated")
        exec(network.render(), vars(module))
        self.model, self.variables = module.Model(), variables_of(self.graph)
        rng = np.random.default_rng(0)
        for path, weight in sorted(self.model.parameters().items()):
            values = rng.normal(0, stddev, weight.shape)
            weight.assign(
                np.exp(values) if path.endswith((".variance", ".scale")) else values
            )
        weights = {path: w.numpy() for path, w in self.model.parameters().items()}
        write_checkpoint(
            str(self.folder / "model"), self.variables, weights, self.folder
        )
        np.savez(self.folder / "inputs.npz", **batch)
        outputs = called_outputs(self.graph)
        job = {
            "outputs": {
                k: [d.identifier for d in v.type.layout] for k, v in outputs.items()
            },
            "losses": sorted(self.graph.losses),
            "searches": sorted(self.graph.searches),
            "beam_size": BEAM_SIZE,
            "training": training,
        }
        (self.folder / "job.json").write_text(json.dumps(job))

    def theirs(self):
        error = self.folder / "error.txt"
        assert not error.exists(), error.read_text()[-3000:]
        return dict(np.load(self.folder / "results.npz"))

    def ours(self):
        import tensorflow as tf

        results, objective, weights = {}, tf.zeros([]), self.model.parameters()
        with tf.GradientTape() as tape:
            if called_outputs(self.graph):
                results = self.model(**self.batch, training=self.training)
            for y in results.values():
                if y.dtype.is_floating:
                    objective += tf.reduce_sum(tf.sin(y + PHASE))
            losses = {}
            if self.graph.losses:
                losses = self.model.losses(**self.batch, training=self.training)
            for name, loss in losses.items():
                results |= {
                    f"{name}:total": loss.total,
                    f"{name}:count": float(loss.count),
                }
                objective += loss.total
        built = {
            p: w for p, w in weights.items() if p not in search_only_weights(self.graph)
        }
        trained = {path: weight for path, weight in built.items() if weight.trainable}
        gradients = tape.gradient(objective, trained, unconnected_gradients="zero")
        for kind, values in ("gradient", gradients), ("variable", built):
            for path, x in values.items():
                variable, x = self.variables[path], tf.convert_to_tensor(x).numpy()
                if variable.order:
                    parts = np.split(x, len(variable.order), -1)
                    x = np.concatenate([parts[place] for place in variable.order], -1)
                results[f"{kind}:{variable.name}"] = x
        for name in self.graph.searches:
            found = self.model.search(**self.batch, beam_size=BEAM_SIZE)
            results[f"{name}:best"] = found[name][:, 0]
            results[f"{name}:lens"] = found[f"{name}_lens"][:, 0]
            results[f"{name}:scores"] = found[f"{name}_scores"]
        return {name: np.asarray(x) for name, x in results.items()}

    def check(self, skipped=()):
        """Asserts that all agree, and gives the greatest difference of each result."""
        theirs, ours = self.theirs(), self.ours()
        theirs.pop("variable:global_step", None)
        assert sorted(theirs) == sorted(ours)
        differences = {}
        for name in (name for name in ours if not name.endswith(skipped)):
            a, b = theirs[name], ours[name]
            if name.endswith(":best"):
                a = a * (np.arange(a.shape[1]) < theirs[name[:-4] + "lens"][:, None])
            assert (a.dtype, a.ndim) == (b.dtype, b.ndim) or name.endswith(
                ":count"
            ), name
            if (
                f"{name}_lens" in ours
                or f"{name}_lens_0" in ours
                or name.endswith(":best")
            ):
                shape = np.maximum(a.shape, b.shape)  # they may pad further than we do
                a, b = (np.pad(x, [(0, n) for n in shape - x.shape]) for x in (a, b))
            assert a.shape == b.shape, name
            # A gradient sums over the whole batch, so its rounding errors grow with it.
            scale = (
                max(1, np.abs(b).max(initial=0)) if name.startswith("gradient:") else 1
            )
            np.testing.assert_allclose(a, b, TOLERANCE, TOLERANCE * scale, False, name)
            differences[name] = np.abs(a.astype(float) - b).max(initial=0)
        return differences
