"""RETURNN's nested net dicts, and where their layers go in the spec."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from codegen.returnn.importer.draft import SIDE
from codegen.returnn.importer.names import unique, valid_name
from codegen.returnn.importer.reading.options import Options
from codegen.returnn.importer.translating.tensors import Axis

# RETURNN builds such a layer in a network of its own, with the same variables.
EXTRA_PREFIX = re.compile(r"extra(\.[\w.()]+)?:")


class Scope:
    """One net dict: the whole network, a loop's `unit`, a `subnetwork` or a branch.

    Attributes:
        axis: For a loop, the axis that it runs along.
        variables: The beginning of the names of its layers' variables.
        branches: The scopes of its `cond` layers, by their names and sides.
    """

    def __init__(
        self,
        definitions: Mapping[str, Any],
        owner: Site | None = None,
        axis: Axis | None = None,
        reserved: Iterable[str] = (),
        side: str = "",
    ) -> None:
        self.definitions = {k: v for k, v in definitions.items() if k[:1] != "#"}
        self.owner, self.axis = owner, axis
        self.parent = owner.scope if owner else None
        self.variables: str = ""
        if owner:
            self.variables = f"{owner.cell_variables if axis else owner.variables}/"
        self.branches: dict[tuple[str, str], Scope] = {}
        self._side = side and SIDE + side
        self.options: dict[str, Options] = {}
        self._taken = set(reserved)
        self._names: dict[object, str] = {}
        # Names that need no change get theirs first.
        for name in sorted(self.definitions, key=lambda name: valid_name(name) != name):
            self.spec_path(name, name)

    @cached_property
    def readers(self) -> dict[str, dict[str, dict[str, Any]]]:
        """For each layer, the layers here that take it as a source or as `weights`."""
        found: dict[str, dict[str, dict[str, Any]]] = {}
        for reader, given in self.definitions.items():
            if isinstance(given, dict):
                for name in map(str, [*source_names(given), given.get("weights")]):
                    found.setdefault(name.removeprefix("prev:"), {})[reader] = given
        return found

    @property
    def is_open(self) -> bool:
        """Whether its layers name those around it without `base:`."""
        return bool(self._side) or self._is_masked

    @property
    def picks_frames(self) -> bool:
        """Whether it sees only those frames of the layers around it that a mask picks."""
        return self._is_masked and self.loop is None

    @property
    def _is_masked(self) -> bool:
        owner = self.owner
        return owner is not None and owner.definition["class"] == "masked_computation"

    @property
    def loop(self) -> Scope | None:
        """The innermost loop that it is in, or is."""
        return self if self.axis else self.parent and self.parent.loop

    def spec_path(self, key: object, wanted: str) -> str:
        """The path of a layer in the spec. One key always gives the same."""
        if key not in self._names:
            self._names[key] = unique(valid_name(wanted), self._taken)
            self._taken.add(self._names[key])
        prefix = f"{self.owner.spec_path}{self._side}." if self.owner else ""
        return prefix + self._names[key]


@dataclass(frozen=True)
class Site:
    """A layer of a net dict."""

    scope: Scope
    name: str

    @property
    def definition(self) -> dict[str, Any]:
        definition = self.scope.definitions[self.name]
        return definition if isinstance(definition, dict) else {}

    @property
    def options(self) -> Options:
        """One reader for the layer, whichever part of the importer asks."""
        if self.name not in self.scope.options:
            owner = str(self.definition.get("class"))
            self.scope.options[self.name] = Options(self.definition, owner)
        return self.scope.options[self.name]

    @property
    def path(self) -> str:
        """As RETURNN writes it: `output/att`."""
        owner = self.scope.owner
        return f"{owner.path}/{self.name}" if owner else self.name

    @property
    def spec_path(self) -> str:
        return self.scope.spec_path(self.name, self.name)

    @property
    def variables(self) -> str:
        """The name scope of its variables."""
        name = self.options.raw("name_scope", self.definition.get("#name_scope"))
        if not isinstance(name, str):
            name = str(self.definition.get("#name", self.name))
            name = EXTRA_PREFIX.sub("", name).encode("ascii", "ignore").decode()
            name = re.sub(r"""[-:(){}&+*'" ,]""", "__", name)
            name = f".{ord('_')}.{name[1:]}" if name.startswith("_") else name
        full = name if name.startswith("/") else self.scope.variables + name
        return full.strip("/")

    @property
    def variable(self) -> str:
        """For a `variable` layer, the name of that within its scope."""
        own = self.definition.get("#name", self.name)
        return str(self.options.get("param_name", own))

    @property
    def cell_variables(self) -> str:
        """The name scope of the variables of its cell, or of its loop's layers."""
        return self.variables + "/rec" * (self.definition.get("name_scope") is None)

    @property
    def decay(self) -> float:
        """Its `L2`, and that of each loop or subnetwork that it is in."""
        owner = self.scope.owner
        own = float(self.options.number("L2", 0))
        if self.definition.get("class") == "masked_computation":
            own = 0  # RETURNN asks only its `unit`
        return own + (owner.decay if owner else 0)

    @property
    def is_frozen(self) -> bool:
        owner = self.scope.owner
        is_inherited = owner is not None and owner.is_frozen
        return is_inherited or not self.options.flag("trainable", True)


def inner_network(definition: Mapping[str, Any]) -> dict[str, Any] | None:
    """The net dict inside a loop or a subnetwork."""
    if definition.get("class") == "masked_computation":
        unit = definition.get("unit")
        # Its one layer keeps its variables under the name of the whole.
        return (
            {"output": {**unit, "#name_scope": ""}} if isinstance(unit, dict) else None
        )
    key = {"rec": "unit", "subnetwork": "subnetwork"}.get(str(definition.get("class")))
    network = definition.get(key or "")
    return network if isinstance(network, dict) and "$python" not in network else None


def all_names(network: Mapping[str, Any]) -> Iterator[str]:
    """The names of its layers, and of those inside them."""
    for name, definition in network.items():
        yield name
        if isinstance(definition, dict):
            yield from all_names(inner_network(definition) or {})


def all_layers(
    network: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Its layers and those inside them, by their paths."""
    for name, definition in network.items():
        if isinstance(definition, dict) and not name.startswith("#"):
            yield prefix + name, definition
            yield from all_layers(inner_network(definition) or {}, f"{prefix}{name}/")


def has_choice(definition: Any) -> bool:
    """Whether a layer is a `choice`, or has one inside."""
    return isinstance(definition, dict) and (
        definition.get("class") == "choice"
        or any(map(has_choice, (inner_network(definition) or {}).values()))
    )


def source_names(definition: Mapping[str, Any]) -> list[Any]:
    """What a layer's `from` names, or means if it is left out."""
    has_none = definition.get("class") in _WITHOUT_SOURCES
    names = definition.get("from", [] if has_none else ["data"])
    names = names if isinstance(names, list) else [names]
    return [name for name in names if name not in ("none", None)]


_WITHOUT_SOURCES = (
    *(":i", "constant", "variable", "switch", "range", "train_flag", "source"),
    *("generic_attention", "cond", "#picked", "#positions"),
)
