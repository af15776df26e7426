"""A net dict before it is text: layers that refer to one another, and have no names yet.

An option's value is a literal, a `Dim`, a `Layer`, a `Net`, an `Expression`, one of
the small classes here, or a list, tuple or dict of those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from codegen.dims import Dim, TensorType
from codegen.ir.nodes import Path, Scope
from codegen.pycode.build import attribute
from codegen.pycode.tree import Atom, Conditional, Expression, Name, Reference


class Claim(IntEnum):
    """How much a layer needs the name that it wishes for. The lowest chooses first."""

    FIXED = 0  # RETURNN, or the caller, looks for it
    LOSS = 1
    SPEC = 2
    PART = 3


@dataclass(eq=False)
class Net:
    """The layers of the network, or of a layer that holds layers.

    Attributes:
        holder: The layer that it is the subnetwork of.
        results: The layers whose value is the holder's own.
        reserved: Names that would mean something else to RETURNN here.
        is_chain: Whether it is a `repeat` that `chain_layer` can build.
    """

    scope: Scope
    parent: Net | None = None
    holder: Layer | None = None
    layers: list[Layer] = field(default_factory=list)
    results: list[Layer] = field(default_factory=list)
    reserved: set[str] = field(default_factory=lambda: {"data", "none"})
    is_chain: bool = False
    _step: Layer | None = None

    def outwards(self) -> Iterator[Net]:
        net: Net | None = self
        while net is not None:
            yield net
            net = net.parent

    def add(self, wish: str, options: Mapping[str, Any], claim: Claim) -> Layer:
        layer = Layer(self, wish, dict(options), claim)
        self.layers.append(layer)
        return layer

    def step(self) -> Layer:
        """The number of steps that the loop of this net has taken."""
        if self._step is None:
            self._step = self.given(":i")
            self._step.type = TensorType((), "int32")
        return self._step

    def given(self, name: str) -> Layer:
        """A layer that RETURNN provides, such as `data:labels` or `:i`."""
        return Layer(self, name, {}, Claim.FIXED, name=name)


@dataclass(eq=False)
class Layer(Reference):
    """One entry of a net dict.

    Attributes:
        block: The building block that makes the dict, to which `options` are added.
        weights_path: Where its variables belong, if it has any.
        variable_scope: Where they are in a checkpoint.
        same_as: For a `prev:`, the layer that turned out to be the state itself.
        type: That of the node whose value it is.
    """

    net: Net
    wish: str
    options: dict[str, Any]
    claim: Claim
    block: Call | None = None
    weights_path: Path | None = None
    variable_scope: str = ""
    type: TensorType | None = None
    same_as: Layer | None = None
    comment: str = ""
    name: str = ""

    @property
    def nets(self) -> list[Net]:
        return [value for value in walk(self.options) if isinstance(value, Net)]


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)


class Code(NamedTuple):
    """Any other expression: what `build` makes of the code of `values`."""

    build: Callable[..., Expression]
    values: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Previous(Reference):
    layer: Layer


@dataclass(frozen=True)
class PathOf:
    """A layer's path as a text, for the descriptions of the dims that a block makes."""

    path: Path


SINGLE_STEP = Name("single_step_dim")
NOT_SEARCHING = Atom("not searching")


def if_searching(value: Any, otherwise: Any) -> Code:
    def choice(then: Expression, other: Expression) -> Expression:
        return Conditional((then, Name("searching"), other))

    return Code(choice, (value, otherwise))


def size_of(dim: Dim | int) -> Code | int:
    """A size as a number, by its dim's name if that has one."""
    if isinstance(dim, int):
        return dim
    size = Code(lambda tag: attribute(tag, "dimension"), (dim,))
    return size if dim.path else dim.static_size


def walk(value: Any) -> Iterator[Any]:
    """The leaves of a value. Layers and nets are leaves."""
    if isinstance(value, Call):
        value = [value.arguments, value.keywords]
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            yield from walk(item)
    else:
        yield value


def all_nets(root: Net) -> list[Net]:
    """A net and all those inside it, outer ones first."""
    nets = [root]
    for net in nets:
        nets += [inner for layer in net.layers for inner in layer.nets]
    return nets


def reference(target: Layer | Previous, reader: Net) -> str:
    """The name by which the layers of `reader` know a layer."""
    layer = target.layer if isinstance(target, Previous) else target
    layer, around = layer.same_as or layer, list(reader.outwards())
    while isinstance(target, Layer) and layer.net not in around:
        if layer.net.holder is None or layer not in layer.net.results:
            break
        layer = layer.net.holder
    parts, net = [layer.name], layer.net
    while net not in around:
        assert net.holder is not None
        parts.insert(0, net.holder.name)
        net = net.holder.net
    if parts[0].isdecimal() and not parts[1:] and "subnetwork" in layer.options:
        parts.append("output")  # RETURNN would take a source called "1" for `data:1`
    prefix = "base:" * around.index(net) + "prev:" * isinstance(target, Previous)
    return prefix + "/".join(parts)
