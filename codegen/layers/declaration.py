"""The one declaration of a layer class: its inputs, options, shape rule and weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from codegen.dims import TensorType
from codegen.layers.facts import Facts
from codegen.layers.kinds import TENSOR, Kind
from codegen.layers.rule import Rule
from codegen.layers.traits import AxisUse, Options, Reaches

REQUIRED: Any = object()
ShapeRule = Callable[[Rule], TensorType]
RegionKind = Literal["loop", "rows", "cond", "pieces"]


@dataclass(frozen=True)
class Option:
    """An option of a class. At its default it stays out of the hash."""

    kind: Kind
    doc: str
    default: Any = REQUIRED


@dataclass(frozen=True, eq=False)
class LayerClass:
    """A layer class.

    Attributes:
        rule: Checks the inputs, settles the options, and gives the result's type.
        doc: What it computes: the formula and the weight layout.
        arity: How many entries `from` has; None for one or more. A class with one
            input concatenates a list.
        positional: The options that a call of a class without inputs takes by position.
        has_weights: Such a class is no function, since its weights need a path.
        draws: Whether a layer with these settled options draws random numbers.
        elementwise: Each element of the result follows from those at its place.
        reduces: It combines the elements along its `axis` by a formula without weights.
        has_poles: Some finite inputs give it, or its gradient, an infinite value.
        reach: For settled options, how far it looks along the axes that they name.
            Without this it is taken to see all of those axes.
        reads_index: In a loop it reads the step's index, and keeps no state.
        precedes_loops: It has no inputs, and runs once before any loop around it.
        opens: The kind of region that its inner layers run in.
        fold: Computes the result from inputs that are all numbers.
        broadcasts: The tensor options ("from" for the inputs) that may lack the dim
            of a loop's steps or of a beam while the others have it.
        mixes_rows: A row's result may depend on other rows, or on its tensors' ranks,
            so a loop has to compute it step by step.
        is_opaque: It runs code that the spec does not show, which may have side effects.
        torch_initializers: For its facts, the options that give it PyTorch's first
            weights.
        is_later: It came after the first release, whose specs may have a param of its
            name. So such a param hides it.
    """

    name: str
    rule: ShapeRule
    doc: str
    options: Mapping[str, Option] = field(default_factory=dict)
    arity: int | None = 1
    positional: tuple[str, ...] = ()
    has_weights: bool = False
    draws: Callable[[Mapping[str, Any]], bool] | None = None
    elementwise: bool = False
    reduces: bool = False
    has_poles: bool = False
    reach: Callable[[Options], Reaches] | None = None
    axes: AxisUse = AxisUse()
    reads_index: bool = False
    precedes_loops: bool = False
    opens: RegionKind | None = None
    fold: Callable[..., Any] | None = None
    broadcasts: tuple[str, ...] = ()
    mixes_rows: bool = False
    is_opaque: bool = False
    torch_initializers: Callable[[Facts], Options] | None = None
    is_later: bool = False

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {
            name: option.default
            for name, option in self.options.items()
            if option.default is not REQUIRED and option.kind is not TENSOR
        }

    @cached_property
    def required(self) -> list[str]:
        return [name for name, o in self.options.items() if o.default is REQUIRED]

    @cached_property
    def value_options(self) -> frozenset[str]:
        return frozenset(self.options.keys() - set(self.tensor_options))

    @cached_property
    def tensor_options(self) -> list[str]:
        return [name for name, o in self.options.items() if o.kind is TENSOR]

    @cached_property
    def formula_options(self) -> set[str]:
        return {name for name, o in self.options.items() if o.kind.variables}

    def may_lack_dim(self, slot: str) -> bool:
        """Whether `broadcasts` covers this tensor. A part such as "mask.0" is its option's."""
        return slot.partition(".")[0] in self.broadcasts

    @cached_property
    def family(self) -> str:
        return self.rule.__module__.rpartition(".")[2]


CLASSES: dict[str, LayerClass] = {}


def declare(layer_class: LayerClass) -> LayerClass:
    assert layer_class.name not in CLASSES, layer_class.name
    CLASSES[layer_class.name] = layer_class
    return layer_class


def layer(
    name: str, options: Mapping[str, Option] | None = None, **traits: Any
) -> Callable[[ShapeRule], LayerClass]:
    """Declares a class from its shape rule, whose docstring documents the class."""

    def from_rule(rule: ShapeRule) -> LayerClass:
        doc = rule.__doc__ or ""
        return declare(LayerClass(name, rule, doc, options or {}, **traits))

    return from_rule
