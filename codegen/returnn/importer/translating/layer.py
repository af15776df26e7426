"""What the translation of one RETURNN layer works with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from codegen.returnn.importer.draft import Entry, path_in, reference
from codegen.returnn.importer.names import unique
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import DimSize, dim_size, is_dim
from codegen.returnn.importer.translating.axes import find_axes, find_axis
from codegen.returnn.importer.translating.dim_names import stem_of
from codegen.returnn.importer.translating.initializers import translate_initializer
from codegen.returnn.importer.translating.pairing import Pairing
from codegen.returnn.importer.translating.scopes import EXTRA_PREFIX, Site, source_names
from codegen.returnn.importer.translating.sharing import reused_layer
from codegen.returnn.importer.translating.tensors import ATOM, BATCH, Axis, Value
from codegen.returnn.importer.translating.walk import Walk
from codegen.returnn.importer.variables import (
    Array,
    Conversion,
    Convert,
    Variables,
    renamed,
)

Translator = Callable[["Layer"], Value]
TRANSLATORS: dict[str, Translator] = {}
DROPOUT_OPTIONS = ("dropout", "dropout_noise_shape", "dropout_axis")
_READS_PADDING = (
    "RETURNN can read a batch's padding here, and we do not: results are RETURNN's for "
    "a sequence that runs alone"
)


def translates(*class_names: str) -> Callable[[Translator], Translator]:
    """Registers the function that translates these RETURNN classes."""

    def register(translator: Translator) -> Translator:
        TRANSLATORS.update(dict.fromkeys(class_names, translator))
        return translator

    return register


class Layer:
    """A layer's options, its inputs, and the entries that it adds to the spec.

    A translation starts over whenever it reads a layer that is not done. So it changes
    nothing but this object, which `commit` hands to the walk.

    Attributes:
        lenders: The `variable` layers that stand for its variables, by their names.
        trained_as: The layer whose `L2` and `trainable` hold for its weights.
    """

    def __init__(self, walk: Walk, site: Site) -> None:
        self.walk, self.site, self.version = walk, site, walk.version
        self.class_name = site.definition.get("class")
        self.pairing = Pairing(walk.dims, self.warn)
        self.options = options = site.options
        self.get, self.number, self.flag = options.get, options.number, options.flag
        self.lose, self.pass_over = options.lose, options.pass_over
        self.entries: dict[str, Entry] = {}
        self.initial: Any = None
        self.takes_magnitudes = False
        self.read_axes: set[Axis] = set()
        self.lenders: dict[str, Site] = {}
        self.trained_as = site
        self._weighted: dict[str, str] = {}

    def warn(self, message: str) -> None:
        self.walk.warn(self.site.path, message)

    def warn_of_padding(self, *axes: Axis) -> None:
        """For a layer that RETURNN runs along these axes without a mask."""
        if any(axis.is_dynamic for axis in axes):
            self.warn(_READS_PADDING)

    @property
    def in_loop(self) -> bool:
        return self.site.scope.loop is not None

    def read(self, name: Any) -> Value:
        extra = EXTRA_PREFIX.match(self.site.name)
        if extra and f"{extra[0]}{name}" in self.site.scope.definitions:
            name = f"{extra[0]}{name}"
        x = self.walk.read(name, self.site.scope, self.takes_magnitudes)
        self.read_axes.update(x.axes)
        return x

    def sources(self) -> list[Value]:
        self.get("from", None)
        return [self.read(name) for name in source_names(self.site.definition)]

    def exact_sources(self, count: int) -> list[Value]:
        if len(sources := self.sources()) != count:
            raise Unsupported(f"its `from` must name {count}, not {len(sources)}")
        return sources

    def input(self) -> Value:
        """The sources, concatenated, with the layer's `dropout`."""
        if not (sources := self.sources()):
            raise Unsupported("it has no input")
        x = self.pairing.concat(sources)
        if is_dim(self.options.given.get("in_dim")):
            label = self.get("in_dim")
            x = x if x.sparse else x.but(marked=find_axis(x, label))
        return self.dropped(x)

    def dropped(self, x: Value) -> Value:
        rate, axes = self.number("dropout", 0), self.get("dropout_axis", None)
        shape = self.get("dropout_noise_shape", None)
        if self.flag("dropout_on_forward") and rate:
            self.warn("`dropout_on_forward` is left out: dropout is for training only")
        if not rate or x.sparse:
            return x
        varying = find_axes(x, axes) if axes is not None else _noisy_axes(x, shape)
        varying = [axis for axis in x.axes if axis in varying and axis != BATCH]
        is_all = len(varying) == len(x.axes) - (BATCH in x.axes)
        x = x.apply(
            "dropout", rate=rate, axes=None if is_all else x.select_all(varying)
        )
        # RETURNN draws one mask for all layers with equal inputs and rate.
        path = self.site.scope.spec_path(x.text, f"{self.site.name}_input")
        self.entries[path] = Entry(x.text, is_shared_part=True)
        return x.then(reference(path))

    def target(self, name: Any = None) -> Value:
        """A target, as seen from outside all loops. A `name` is that of an input."""
        may_be_layer = name is None
        name = name or self.get("target", None)
        name = name or self.walk.source.get("target", "classes")
        name = name[0] if name and isinstance(name, list) else name
        if not isinstance(name, str):
            raise Unsupported("its `target` must be a name")
        scope = self.site.scope
        if name.startswith("layer:"):
            found, _ = self.walk.find(name[6:], scope)
        elif may_be_layer and name in scope.definitions.keys() - {self.site.name}:
            found, _ = self.walk.find(name, scope)
        else:
            found, _ = self.walk.find(f"data:{name}", self.walk.root)
        if isinstance(found, Value):
            return found
        return self.walk.outside(self.walk.value(found), found.scope, self.walk.root)

    def new_axis(self, size: Any, beside: Iterable[Axis], stem: str = "") -> Axis:
        if not isinstance(size, int) or size < 1:
            raise Mismatch(f"`{size}` is no size")
        if isinstance(size, DimSize):
            return self.walk.dims.of_label(size)
        return self.walk.dims.declare(stem or stem_of(self.site.name), size, beside)

    def out_size(self) -> Any:
        """Its `n_out`, or else the size of its `out_dim`."""
        size = self.get("n_out", None) or dim_size(self.options.given.get("out_dim"))
        return size or self.get("n_out")

    def out_axis(self, beside: Sequence[Axis]) -> Axis:
        """The feature axis that `n_out`, `out_type` or the target asks for."""
        size = self.get("n_out", None) or self.options.inner("out_type").get(
            "dim", None
        )
        definition = self.site.definition
        if size is None and (named := dim_size(definition.get("out_dim"))):
            return self.new_axis(named, beside)
        # A target that a layer computes may depend on this one.
        is_input = str(definition.get("target", "classes")) in self.walk.inputs
        if (definition.get("target") or definition.get("loss")) and (
            size is None or is_input
        ):
            try:
                target = self._sizing_target()
                axis = target.sparse or target.feature
            except Unsupported:
                if size is None:
                    raise
            else:
                if definition.get("loss") == "ctc":
                    axis = Axis(f"{axis.name} + 1", axis.static_size + 1)
                if size in (None, axis.size) and axis not in beside:
                    return axis
                size = size or axis.size
        if size is None:
            self.get("out_dim", None)  # if it is Python, that is the better reason
            raise Unsupported("it has neither `n_out` nor a target")
        return self.new_axis(size, beside)

    def _sizing_target(self) -> Value:
        """If only Python gives its target, a `choice` that reads it has as many labels."""
        site, untargeted = self.site, self.walk.knowledge.untargeted
        readers = site.scope.readers.get(site.name, {}).values()
        names = [x.get("target") for x in readers if x.get("class") == "choice"]
        if site.path in untargeted:
            return self.target(names[0])
        target = self.target()
        if names and names[0] and self.walk.why_foreign(target, site.path):
            untargeted.add(site.path)
        return target

    def initializer(self, name: str, default: str) -> str | float | None:
        """An initialiser option. A long one becomes a param, since it tends to recur."""
        given = self.options.raw(name)
        try:
            ours = default if given is None else translate_initializer(given)
        except Unsupported:
            self.warn(f"`{name}` cannot be read, so our default takes its place")
            return None
        if isinstance(ours, str) and "(" in ours:
            params = self.walk.params
            if ours not in params:
                taken = {*params.values(), *self.walk.layer_names}
                params[ours] = unique("init", taken)
            return params[ours]
        return None if ours == default else ours

    def emit(self, role: str, body: str | dict[str, Any]) -> str:
        """Adds an entry, and gives the reference to it.

        It is named after the layer and the role, or after the layer alone if it turns
        out to be its result. Options that are None are left out.
        """
        if isinstance(body, dict):
            body = {
                key: value.text if isinstance(value, Value) else value
                for key, value in body.items()
                if value is not None
            }
        self.entries[self.part_path(role)] = Entry(body)
        return reference(self.part_path(role))

    def part_path(self, role: str) -> str:
        """A role that starts with `.` is a layer inside this one."""
        name = self.site.name
        if role.startswith("."):
            return self.site.spec_path + role
        return self.site.scope.spec_path((name, role), f"{name}_{role}")

    def named(self, role: str, x: Value) -> Value:
        """`x` as a plain name, for an expression that needs it more than once."""
        if path_in(x.text.removeprefix("prev:")) or not x.axes:
            return x
        while self.part_path(role) in self.entries:
            role = f"inner_{role}"
        return x.but(text=self.emit(role, x.text), binding=ATOM)

    def emit_weighted(self, role: str, body: dict[str, Any], convert: Convert) -> str:
        """Adds an entry with weights, which `convert` makes of the layer's variables."""
        is_frozen = self.trained_as.is_frozen
        body = {**body, "trainable": False if is_frozen else None}
        owner = self._owner(role)
        if owner:
            body = {k: v for k, v in body.items() if not k.endswith("_init")}
            body |= {"weights_of": owner, "trainable": None}
        text = self.emit(role, body)
        entry = self.entries[self.part_path(role)]
        entry.conversion = Conversion(self.site.variables, self._redirected(convert))
        entry.decays = self.decays()
        self._weighted[role] = self.part_path(role)
        return text

    def _redirected(self, convert: Convert) -> Convert:
        site = self.site
        scope = site.cell_variables if self.class_name == "rec" else site.variables
        aliases = {
            f"{scope}/{name}".strip("/"): f"{x.variables}/{x.variable}".strip("/")
            for name, x in self.lenders.items()
        }

        def redirected(found: Variables) -> dict[str, Array]:
            return convert(found.with_aliases(aliases))

        return redirected if aliases else convert

    def decays(self, part: str = "") -> dict[str, float]:
        """The factor of `L2` on this part of an entry's weights, unless it is frozen."""
        if not self.trained_as.is_frozen:
            return {part: self.trained_as.decay}
        if self.trained_as.decay:
            self.warn("the `L2` of frozen weights is a constant, and is left out")
        return {}

    def emit_outside(
        self, role: str, axes: list[Axis], variable: str, is_of_cell: bool = False
    ) -> str:
        """Adds a learned first state, which must stand outside the loop.

        The layer's own `L2` covers it only if it is among the variables of its cell.
        """
        loop, name = self.site.scope.loop, self.site.name
        scope = loop.parent if loop and loop.parent else self.site.scope
        path = scope.spec_path((self.site.path, role), f"{name}_{role}")
        body: dict[str, Any] = {"class": "variable", "shape": [a.name for a in axes]}
        body |= {"trainable": False} if self.site.is_frozen else {}
        conversion = Conversion(self.site.variables, renamed(weight=variable))
        owner = self.site if is_of_cell else self.site.scope.owner
        decays = {} if self.site.is_frozen else {"": owner.decay if owner else 0}
        self.entries[path] = Entry(body, conversion=conversion, decays=decays)
        return reference(path)

    def reused(self) -> tuple[Site | None, set[str]]:
        """The layer whose variables it uses, and those that stay its own."""
        if self.lenders:
            return None, set()
        name, own = reused_layer(self.options)
        if name is None:
            return self._namesake(), own
        site, _ = self.walk.find(name, self.site.scope)
        if not isinstance(site, Site):
            raise Unsupported(f"the input `{name}` has no weights to reuse")
        self.walk.value(site)
        return site, own

    @property
    def _variables_key(self) -> tuple[str, ...]:
        given, name = self.site.definition, self.site.name
        kind = TRANSLATORS[str(self.class_name).lower()].__name__
        own_name = given.get("param_name") or name if "shape" in given else ""
        return self.site.variables, kind, str(own_name)

    def _namesake(self) -> Site | None:
        """An earlier layer with the same name scope, and so the same variables."""
        site = self.walk.creators.get(self._variables_key)
        if site and (self.site.decay or self.site.is_frozen != site.is_frozen):
            self.warn(
                f"`L2` and `trainable` are left to `{site.path}`, which has its variables"
            )
        return site

    def _owner(self, role: str) -> str | None:
        """The entry whose weights this one uses."""
        site, own = self.reused()
        if site is None or (self._weighted and own):
            return None
        if own and (own != {"b"} or role != "product"):
            raise Unsupported("its `reuse_params` shares only some of its variables")
        theirs = self.walk.weighted.get(site, {})
        if owner := (
            theirs.get(role) if self._weighted else next(iter(theirs.values()), None)
        ):
            return reference(owner)
        raise Mismatch(f"`{site.name}` has no such weights to reuse")

    def commit(self, result: Value) -> Value:
        """Hands the entries to the walk, and gives the result under the layer's name."""
        own, last = self.site.spec_path, path_in(result.text) or ""
        # A network has taken the name, so what is made of its output goes without.
        is_nested = own in self.entries or f"{last}.".startswith(f"{own}.output.")
        is_own_part = last in self.entries and not self.entries[last].is_shared_part
        is_own_part &= not is_nested
        if is_own_part:
            self.entries[own] = self.entries.pop(last)
        elif not is_nested:
            self.entries[own] = Entry(result.text)
        if self.initial is not None:
            body = self.entries[own].body
            body = body if isinstance(body, dict) else {"class": "eval", "expr": body}
            self.entries[own].body = {**body, "initial": self.initial}
        self.walk.weighted[self.site] = {
            role: own if is_own_part and path == last else path
            for role, path in self._weighted.items()
        }
        for lender in self.lenders.values():
            self.walk.lent.setdefault(lender, []).append(self.site)
        is_borrowing = self.lenders or self.options.given.get("reuse_params")
        if self._weighted and not is_borrowing:
            self.walk.creators.setdefault(self._variables_key, self.site)
        if result.before and not path_in(result.before.text):
            # Only a name means the same everywhere.
            result = result.but(before=result.before._replace(text=""))
        self.walk.entries.update(self.entries)
        self.walk.origins.update(dict.fromkeys(self.entries, self.site))
        return result if is_nested else result.but(text=reference(own), binding=ATOM)


def _noisy_axes(x: Value, shape: Any) -> list[Axis]:
    """The axes along which `dropout_noise_shape` lets the mask vary."""
    if shape and isinstance(shape, list):
        return [axis for axis, size in zip(x.axes, shape, strict=False) if size != 1]
    sizes = dict(shape or {})
    varies = {axis: axis == x.optional_feature for axis in x.axes}
    if "*" in sizes:
        varies = dict.fromkeys(x.axes, sizes.pop("*") not in (1, "x"))
    for description, size in sizes.items():
        varies |= dict.fromkeys(find_axes(x, description), size not in (1, "x"))
    return [axis for axis in x.axes if varies[axis]]
