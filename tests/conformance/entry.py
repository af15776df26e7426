"""What a layer class declares to join the conformance suite.

Each file in `cases/` has a list `ENTRIES`, and is found automatically. The smallest:

    Entry(
        "clip",
        network="y: clip(x, min=-1, max=1)",
        expected={"y": lambda x: np.clip(x, -1, 1)},
        edits={"min": ("min=-1", "min=-2"), "max": ("max=1", "max=2")},
    )

Every entry costs a trace and an XLA compilation, so put variants of a class, and small
related classes, in one entry with several outputs.
"""

import importlib
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# The dims that every entry may use. No two sizes are equal, so mixed-up axes show.
STATIC_DIMS = {"heads": 2, "feature": 3, "hidden": 4, "vocab": 6}
LENGTHS = {"time": (5, 0, 1, 3), "other": (2, 3, 0, 1)}


@dataclass(frozen=True)
class Input:
    """One input. `values(rng, shape)` replaces the default random numbers."""

    shape: str = "batch, time, feature"
    dtype: str = "float32"
    sparse: str | None = None
    values: Callable | None = None

    @property
    def dims(self):
        return [dim.strip() for dim in self.shape.split(",")]

    @property
    def declaration(self):
        kind = f"sparse: {self.sparse}" if self.sparse else f"dtype: {self.dtype}"
        return f"{{shape: [{self.shape}], {kind}}}"


@dataclass(frozen=True)
class Entry:
    """A small model, and what it must compute.

    network: The layers, as YAML.
    expected: A NumPy reference for each output. It sees one sequence, without batch
        axis or padding, and asks by its parameters' names for inputs and for `w`, the
        weights by path. It returns dynamic axes first, then static ones.
    classes: The classes that this entry vouches for; by default its name.
    edits: For `option` or `class.option`, an (old, new) replacement in the spec that
        changes this option alone. It must change the hash.
    lengths: Each row's length, for each dynamic dim.
    preamble: Further top-level YAML, such as `modules`.
    differentiable: False if the gradient is not meant to be the reference's slope.
    in_torch: False if its `python` layers are written for TensorFlow.
    """

    name: str
    network: str
    expected: Mapping[str, Callable]
    classes: Sequence[str] = ()
    inputs: Mapping[str, Input] = field(default_factory=lambda: {"x": Input()})
    edits: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    static_dims: Mapping[str, int] = field(default_factory=STATIC_DIMS.copy)
    lengths: Mapping[str, Sequence[int]] = field(default_factory=LENGTHS.copy)
    preamble: str = ""
    differentiable: bool = True
    in_torch: bool = True

    @property
    def covered_classes(self):
        return self.classes or [self.name]

    @property
    def covered_options(self):
        first = self.covered_classes[0]
        return [key if "." in key else f"{first}.{key}" for key in self.edits]

    @property
    def spec(self):
        used = {dim for input_ in self.inputs.values() for dim in input_.dims}
        lines = [
            "dims:",
            *(f"  {dim}: dynamic" for dim in self.lengths if dim in used),
            *(f"  {dim}: {size}" for dim, size in self.static_dims.items()),
            "inputs:",
            *(f"  {name}: {x.declaration}" for name, x in self.inputs.items()),
            textwrap.dedent(self.preamble),
            *self._body(),
        ]
        return "\n".join(lines)

    def _body(self):
        outputs = f"outputs: [{', '.join(self.expected)}]\n"
        return ["network:", _indented(self.network), outputs]


@dataclass(frozen=True)
class LossEntry(Entry):
    """An entry whose `network` holds losses, over the inputs and `layers`.

    Each of `expected` takes all inputs of one sequence, and gives its total and count.
    """

    layers: str = ""

    def _body(self):
        network = ["network:", _indented(self.layers), "  output: x"]
        return [*network, "losses:", _indented(self.network)]


def _indented(text):
    return textwrap.indent(textwrap.dedent(text), "  ")


def all_loss_entries():
    return importlib.import_module("tests.conformance.loss_cases").ENTRIES


def all_entries():
    files = sorted(Path(__file__).with_name("cases").glob("[!_]*.py"))
    modules = [f"tests.conformance.cases.{file.stem}" for file in files]
    return [
        entry for name in modules for entry in importlib.import_module(name).ENTRIES
    ]
