"""One pass over a net dict: translates the layers that some roots need, each once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from codegen.diagnostics import did_you_mean
from codegen.ordering import post_order
from codegen.returnn.importer.draft import Entry, path_in, reference
from codegen.returnn.importer.problems import Foreign, Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import dim_size
from codegen.returnn.importer.translating.dim_names import DimNames, stem_of
from codegen.returnn.importer.translating.inputs import input_name, input_value
from codegen.returnn.importer.translating.scopes import (
    EXTRA_PREFIX,
    Scope,
    Site,
    all_names,
    has_choice,
    inner_network,
    source_names,
)
from codegen.returnn.importer.translating.tensors import BATCH, COMPLEX, Axis, Value

T = TypeVar("T")
# A `key_shift` names a layer, but one that is translated as a part of its reader.
_NO_INPUTS = ("class", "key_shift")
_OF_EACH_STEP = ("#frame", "rec_unstack", ":i", "choice")


@dataclass
class Knowledge:
    """What one pass hands to the next. Layers are named by their RETURNN paths.

    Attributes:
        states: The last known type of each layer that a `prev:` reads.
        opened: The layers that must be written in parts, since another needs one:
            an LSTM's state, or a weight without its bias. Likewise a `variable` that
            is more than another layer's weight, and a `decide` that a search reads.
        unguided: Why a `choice` cannot follow its target, so that only search runs it.
        untargeted: The layers whose size would come from a target that is foreign.
    """

    dims: DimNames = field(default_factory=DimNames)
    states: dict[str, Value] = field(default_factory=dict)
    opened: set[str] = field(default_factory=set)
    unguided: dict[str, str] = field(default_factory=dict)
    untargeted: set[str] = field(default_factory=set)

    def is_unguided(self, loop: Site) -> bool:
        return any(path.startswith(f"{loop.path}/") for path in self.unguided)

    @property
    def amount(self) -> int:
        """It grows with all that is learnt, but for the states."""
        return len(self.opened) + len(self.unguided) + len(self.untargeted)


class _NeedsFirst(Exception):
    """Starts a layer over once another is done. Recursion would limit the depth."""

    def __init__(self, site: Site) -> None:
        self.site = site


class Walk:
    """The state of a pass.

    Attributes:
        problems: Why a layer cannot be imported.
        doubtful: The problems that may follow from the stand-in for a refused state.
        foreign: The problems that are Python, or a class that we lack.
        lent: The layers that have each `variable` layer among their weights.
        sequences: A tensor for each dynamic `Dim` object.
        states: The layers to build at the end, and the type that `prev:` gave each.
        spoilt: For each layer, the problems that it depends on.
        weighted: The paths of the entries that hold a layer's weights, by their roles.
        creators: The first layer of each class in each name scope of variables.
        warnings: The layers that each warning is about.
    """

    def __init__(
        self,
        source: Mapping[str, Any],
        knowledge: Knowledge,
        translate: Callable[[Walk, Site], Value],
        open_scope: Callable[[Walk, Site], Scope],
    ) -> None:
        self._translator, self._opener = translate, open_scope
        self.source, self.knowledge, self.dims = source, knowledge, knowledge.dims
        self.version = int(source.get("behavior_version") or 0)
        keys = list(source["extern_data"])
        self.main_input = source.get("default_input", "data")
        if self.main_input not in keys:
            self.main_input = keys[0]
        self.root = Scope(source["network"], reserved=map(input_name, keys))
        self.layer_names = {*keys, *all_names(source["network"])}
        self.values: dict[Site, Value] = {}
        self.entries: dict[str, Entry] = {}
        self.origins: dict[str, Site] = {}
        self.params: dict[str, str] = {}
        self.weighted: dict[Site, dict[str, str]] = {}
        self.creators: dict[tuple[str, ...], Site] = {}
        self.problems: dict[str, str] = {}
        self.doubtful: set[str] = set()
        self.foreign: set[str] = set()
        self.lent: dict[Site, list[Site]] = {}
        self.sequences: dict[str, Value] = {}
        self.spoilt: dict[Site, set[str]] = {}
        self.warnings: dict[str, dict[str, None]] = {}
        self.states: dict[Site, Value | None] = {}
        self.inputs: dict[str, Value] = {}
        self.bad_inputs: dict[str, str] = {}
        self._scopes: dict[Site, Scope] = {}
        self._read: list[Site] = []
        self._sources: dict[Site, list[Site]] = {}
        self._reading_states: set[Site] = set()
        self._has_read_state = False
        for key in sorted(keys, key=lambda key: key != self.main_input):
            data, is_main = source["extern_data"][key], key == self.main_input
            try:
                self.inputs[key] = input_value(key, data, self.dims, is_main)
                self._note_axes(self.inputs[key])
            except Unsupported as problem:
                self.bad_inputs[key] = str(problem)

    def warn(self, path: str, message: str) -> None:
        self.warnings.setdefault(message, {})[path] = None

    def settle(self, action: Callable[[], T]) -> tuple[T, set[str]]:
        """The result of a function that reads layers, and the problems on its way."""
        while True:
            self._read = []
            try:
                result = action()
                break
            except _NeedsFirst as need:
                self._build(need.site)
        read = self._read
        while waiting := [site for site in self.states if site not in self.values]:
            self._build(waiting[0])
        # A state is built after those that read it, so its problems come separately.
        return result, self._problems_of(list(post_order(read, self._with_states)))

    def why_foreign(self, x: Value, reader: str) -> str | None:
        """Why `x` cannot be had, if it needs Python or a class that we lack."""
        maker = self.origins.get(path_in(x.text) or "")
        spoilt = self.spoilt.get(maker, set()) if maker else set()
        return self.reason(spoilt, reader) if spoilt & self.foreign else None

    def reason(self, spoilt: set[str], reader: str) -> str:
        """One of these problems, as it concerns the layer `reader`."""
        first = min(spoilt & self.foreign or spoilt)
        return f"it needs `{first}`, and " * (first != reader) + self.problems[first]

    def varies(self, site: Site) -> bool:
        """Whether a layer of a loop follows from a frame, the step or a state."""
        inside = [
            source
            for source in post_order([site], self._sources.__getitem__)
            if source.scope.loop is site.scope.loop
        ]
        return any(
            x in self._reading_states or x.definition.get("class") in _OF_EACH_STEP
            for x in inside
        )

    def _with_states(self, site: Site) -> list[Site]:
        """The layers that it reads, and the states of its loop."""
        loop = site.scope.loop
        states = [x for x in self.states if x.scope.loop is loop] if loop else []
        return [*self._sources[site], *states]

    def read(self, name: Any, scope: Scope, takes_magnitudes: bool = False) -> Value:
        """What a layer of `scope` means by this name."""
        found, is_previous = self.find(name, scope)
        if isinstance(found, Value):
            return found
        value = self._previous(found) if is_previous else self.value(found)
        if value.dtype == COMPLEX:
            if not takes_magnitudes:
                raise Unsupported(
                    f"`{name}` is complex: only its `abs` can be imported"
                )
            value = value.floats()
        return self.outside(value, found.scope, scope)

    def value(self, site: Site) -> Value:
        if site not in self.values:
            raise _NeedsFirst(site)
        self._read.append(site)
        return self.values[site]

    def outside(self, value: Value, inner: Scope, reader: Scope) -> Value:
        """A value as it is seen from `reader`: each loop that it leaves stacks it."""
        around = list(_outwards(reader))
        for scope in _outwards(inner):
            if scope.axis and scope not in around:
                batch = [BATCH] * (BATCH not in value.axes)
                value = value.but(axes=(scope.axis, *batch, *value.axes))
                value = value.but(time=scope.axis)
        return value

    def find(self, name: Any, scope: Scope) -> tuple[Site | Value, bool]:
        """The layer or input that a name means, and whether at the previous step."""
        if not isinstance(name, str):
            raise Unsupported(f"`{name}` is not the name of a layer")
        is_previous = False
        while name not in scope.definitions:
            head, _, rest = name.partition("/")
            if scope.picks_frames:
                scope.definitions[name] = {"class": "#picked", "#source": name}
            elif scope.is_open and scope.parent:
                scope = scope.parent
            elif name.startswith("base:") and scope.parent:
                name, scope = name[5:], scope.parent
            elif name.startswith("prev:"):
                name, is_previous = name[5:], True
            elif head not in scope.definitions and (extra := EXTRA_PREFIX.match(name)):
                name = _in_main_network(name, extra[0], scope)
            elif rest and head in scope.definitions:
                if inner_network(Site(scope, head).definition) is None:
                    definition = Site(scope, head).definition
                    scope.definitions[name] = {**definition, "#part": rest}
                else:
                    name, scope = rest, self.open(Site(scope, head))
            elif name == ":i":
                scope.definitions[name] = {"class": ":i"}
            elif name != "data" and not name.startswith("data:"):
                hint = did_you_mean(name, scope.definitions)
                raise Unsupported(
                    f"there is no layer `{name}`" + f"; {hint}" * bool(hint)
                )
            elif scope.axis:
                scope.definitions[name] = {"class": "#frame", "from": f"base:{name}"}
            elif scope.parent:
                scope = scope.parent
            else:
                return self._input(name[5:] or self.main_input), False
        return Site(scope, name), is_previous

    def open(self, site: Site) -> Scope:
        """The scope inside a loop or a subnetwork."""
        if site not in self._scopes:
            self._scopes[site] = self._opener(self, site)
        return self._scopes[site]

    def _input(self, key: str) -> Site | Value:
        for name in self.root.definitions:
            if Site(self.root, name).definition.get("register_as_extern_data") == key:
                return Site(self.root, name)
        if key in self.bad_inputs:
            raise Unsupported(f"the input `{key}` is refused: {self.bad_inputs[key]}")
        if key not in self.inputs:
            raise Unsupported(f"`extern_data` has no `{key}`")
        return self.inputs[key]

    def _previous(self, site: Site) -> Value:
        if site.scope.loop is None:
            raise Unsupported(f"`prev:{site.name}` stands outside any loop")
        known = self.knowledge.states.get(site.path) or self._guess(site)
        self.states[site], self._has_read_state = known.then(""), True
        batch = [BATCH] * (BATCH not in known.axes)
        known = known.but(axes=(*batch, *known.axes))
        return known.then(f"prev:{reference(site.spec_path)}")

    def _guess(self, site: Site) -> Value:
        """A stand-in for a layer that is not translated yet, or cannot be."""
        definition, x = site.definition, Value(reference(site.spec_path), (BATCH,))
        out_type = definition.get("out_type")
        out_type = out_type if isinstance(out_type, dict) else {}
        size = definition.get("n_out", out_type.get("dim"))
        if named := dim_size(definition.get("out_dim")):
            return x.with_axes((BATCH, self.dims.of_label(named)))
        if definition.get("class") == "choice" or out_type.get("sparse"):
            target = self.inputs.get(str(definition.get("target")))
            labels = target.sparse if target else None
            return x.but(dtype="int32", sparse=labels or Axis("1", 1))
        if isinstance(size, int) and size > 0:
            return x.with_axes((BATCH, self.dims.declare(stem_of(site.name), size)))
        return x.but(dtype="int32")

    def _build(self, first: Site) -> None:
        stack = {first: None}
        while stack:
            site, self._read, self._has_read_state = next(reversed(stack)), [], False
            try:
                self._translate(site)
                stack.popitem()
            except _NeedsFirst as need:
                if need.site in stack:
                    self._refuse(need.site, "it depends on itself")
                stack[need.site] = None

    def _translate(self, site: Site) -> None:
        if site in self.values:
            return
        try:
            value = self._translator(self, site)
        except Unsupported as problem:
            self._visit_inputs(site)  # they may have problems of their own
            is_consequence = isinstance(problem, Mismatch)
            is_consequence &= bool(self._problems_of(self._read))
            if isinstance(problem, Mismatch) and site.scope.loop:
                self.doubtful.add(site.path)
            if isinstance(problem, Foreign):
                self.foreign.add(site.path)
            self._refuse(site, None if is_consequence else str(problem))
        else:
            self.values[site] = value
            self._note_sources(site)
            self._note_axes(value)

    def _note_axes(self, x: Value) -> None:
        self.dims.keep_apart(x.axes)
        for axis in x.dynamic_axes:
            if axis.label:
                self.sequences.setdefault(axis.label, x)

    def _refuse(self, site: Site, reason: str | None) -> None:
        self.values[site] = self._guess(site)
        self.origins[site.spec_path] = site
        self._note_sources(site)
        if reason:
            self.problems[site.path] = reason
            self.spoilt[site].add(site.path)

    def _note_sources(self, site: Site) -> None:
        self._sources[site] = list(self._read)
        if self._has_read_state:
            self._reading_states.add(site)
        self.spoilt[site] = self._problems_of(self._read)

    def _visit_inputs(self, site: Site) -> None:
        options = [x for key, x in site.definition.items() if key not in _NO_INPUTS]
        for name in [*source_names(site.definition), *options]:
            with suppress(Unsupported):
                if name != site.name:
                    self.read(name, site.scope)

    def _problems_of(self, sites: list[Site]) -> set[str]:
        return set().union(*(self.spoilt[site] for site in sites))


def _in_main_network(name: str, prefix: str, scope: Scope) -> str:
    """The layer that an extra network builds again, if that gives the same."""
    plain = name.removeprefix(prefix)
    definition = scope.definitions.get(plain.partition("/")[0])
    if isinstance(definition, dict):
        if any(f"{prefix}{x}" in scope.definitions for x in source_names(definition)):
            raise Unsupported(f"`{name}` has other sources than `{plain}`")
        if ".search" in prefix and has_choice(definition):
            raise Unsupported(f"`{name}` is a search within the network")
    return plain


def _outwards(scope: Scope | None) -> Iterator[Scope]:
    while scope is not None:
        yield scope
        scope = scope.parent
