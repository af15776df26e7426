"""Walks a net dict until its types settle, and gives a spec without modules."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from codegen.returnn.importer.draft import (
    Entry,
    full_path,
    needed_by_call,
    nested_network,
    path_in,
    seen_from,
    used_entries,
    words_in,
)
from codegen.returnn.importer.names import unique, valid_name
from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.dim_tags import without_dims
from codegen.returnn.importer.reading.settings import setting_warnings
from codegen.returnn.importer.translating.classes import open_scope, translate
from codegen.returnn.importer.translating.classes.search import decisions_read_by_search
from codegen.returnn.importer.translating.inputs import input_entry, input_name
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.losses import has_counterpart, translate_loss
from codegen.returnn.importer.translating.scopes import (
    EXTRA_PREFIX,
    Site,
    all_layers,
)
from codegen.returnn.importer.translating.walk import Knowledge, Walk

# A state's type settles once it has been round its cycle, which may pass other states.
_MOST_PASSES = 8


@dataclass
class FlatSpec:
    """Layers are named by their RETURNN paths, and entries by their paths in the spec.

    Attributes:
        problems: Why there is no spec, by layer.
        warnings: The layers that each warning is about.
        called: The entries that the outputs need.
        origins: The layer that each entry comes from.
    """

    problems: dict[str, str]
    warnings: dict[str, dict[str, None]]
    spec: dict[str, Any] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    called: set[str] = field(default_factory=set)
    origins: dict[str, str] = field(default_factory=dict)


class _Pass:
    def __init__(
        self, source: Mapping[str, Any], knowledge: Knowledge, outputs: Sequence[str]
    ) -> None:
        knowledge.dims.start_pass()
        self.walk = Walk(source, knowledge, translate, open_scope)
        self.outputs: dict[str, str] = {}
        self.losses: dict[str, dict[str, Any]] = {}
        self.problems: dict[str, str] = {}
        self._spared: dict[str, str] = {}
        scored = {path: x for path, x in all_layers(source["network"]) if x.get("loss")}
        main = ["output"] * ("output" in source["network"] or not scored)
        for path in dict.fromkeys(outputs or main):
            self._add_output(path)
        for path, definition in scored.items():
            if definition.get("only_on_search") or EXTRA_PREFIX.match(path):
                self.walk.warn(path, "its loss is dropped: it needs a search")
                continue
            if not outputs and path not in main:
                self._add_output(path, definition["loss"])
            self._add_loss(path)
        if not self.outputs:
            self.problems |= self._spared
        if self.problems.keys() - self.walk.doubtful:
            self.problems = {
                path: why
                for path, why in self.problems.items()
                if path not in self.walk.doubtful
            }

    def _add_output(self, path: str, loss: Any = None) -> None:
        """A layer that is an output only for its `loss` may be left out with that."""
        walk = self.walk
        try:
            x, spoilt = walk.settle(partial(walk.read, path, walk.root))
        except Unsupported as problem:
            name = "/" + re.split("[./]", path)[-1]
            inner = [
                x for x, _ in all_layers(walk.source["network"]) if x.endswith(name)
            ]
            self.problems[path] = str(problem)
            if inner and path not in inner:
                self.problems[path] = f"there is no such layer, but one at `{inner[0]}`"
        else:
            problems = {p: why for p, why in walk.problems.items() if p in spoilt}
            is_lost = spoilt & walk.foreign or (spoilt and not has_counterpart(loss))
            if loss and (is_lost or self._unguided_choice(x.text)):
                self._spared |= problems
                return
            self.outputs[_name(path, self.outputs)] = x.text
            self.problems |= problems

    def _unguided_choice(self, texts: Any) -> str | None:
        """A `choice` that these need, and that has no value outside search."""
        walk = self.walk
        if not walk.knowledge.unguided:
            return None
        needed = needed_by_call(walk.entries, texts) & walk.origins.keys()
        paths = {walk.origins[path].path for path in needed}
        return min(paths & walk.knowledge.unguided.keys(), default=None)

    def _masking_for(self, texts: Any) -> str | None:
        """A `masked_computation` outside loops that these need, and no output does."""
        entries, origins = self.walk.entries, self.walk.origins
        masked = {
            x: site.scope for x, site in origins.items() if site.scope.picks_frames
        }
        if not masked:
            return None
        own = needed_by_call(entries, texts) - needed_by_call(entries, self.outputs)
        owners = (masked[path].owner for path in own & masked.keys())
        return min((owner.path for owner in owners if owner), default=None)

    def _add_loss(self, path: str) -> None:
        walk = self.walk

        def loss() -> dict[str, dict[str, Any]]:
            site, _ = walk.find(path, walk.root)
            assert isinstance(site, Site)
            return translate_loss(Layer(walk, site), walk.read(path, walk.root))

        try:
            _, spoilt = walk.settle(partial(walk.read, path, walk.root))
            if not spoilt:  # a stand-in would earn warnings of its own
                bodies, spoilt = walk.settle(loss)
            if spoilt:
                raise Unsupported(walk.reason(spoilt, path))
            if choice := self._unguided_choice(bodies):
                raise Unsupported(f"it needs `{choice}`, which only search runs")
            # Such a loss would change the hash of specs that were imported without it.
            if masking := self._masking_for(bodies):
                raise Unsupported(
                    f"it needs `{masking}`; to keep it, make that an output"
                )
        except Unsupported as problem:
            walk.warn(path, f"its loss is dropped: {problem}")
        else:
            for ending, body in bodies.items():
                self.losses[_name(path + ending, self.losses)] = body


def flat_spec(source: Mapping[str, Any], outputs: Sequence[str]) -> FlatSpec:
    """`Dim` objects count only where sizes alone do not do, since they enter the hash."""
    plain = without_dims(source)
    flat = _flat_spec(plain, outputs)
    lacks_dims = flat.problems or any("(`Dim`)" in text for text in flat.warnings)
    return _flat_spec(source, outputs) if lacks_dims and plain != source else flat


def _flat_spec(source: Mapping[str, Any], outputs: Sequence[str]) -> FlatSpec:
    knowledge = Knowledge()
    _settled(source, knowledge, outputs)
    knowledge.dims.merge()
    knowledge.states = {}  # their dims have other names now
    found = _settled(source, knowledge, outputs)
    walk = found.walk
    if found.problems:
        return FlatSpec(found.problems, walk.warnings)
    roots = [found.outputs, found.losses]
    called = needed_by_call(walk.entries, found.outputs)
    entries = used_entries(walk.entries, roots)
    inputs = {input_name(key): input_entry(x) for key, x in walk.inputs.items()}
    for key, why in walk.bad_inputs.items():
        walk.warn(f"data:{key}", f"this input is left out: {why}")
    for name, message in setting_warnings(source):
        walk.warn(name, message)
    words = words_in([inputs, roots, [entry.body for entry in entries.values()]])
    names = {*entries, *inputs}
    texts = seen_from("", found.outputs, names)
    spec = {
        "params": {name: x for x, name in walk.params.items() if name in words},
        "dims": {
            name: x for name, x in knowledge.dims.declared.items() if name in words
        },
        "inputs": inputs,
        "network": nested_network(entries, inputs),
        "outputs": list(texts) if all(k == x for k, x in texts.items()) else texts,
        "losses": seen_from("", found.losses, names),
    }
    full = {path: full_path(entries, path) for path in entries}
    return FlatSpec(
        {},
        walk.warnings,
        spec,
        {full[path]: entry for path, entry in entries.items()},
        {full[path] for path in called if path in full},
        {full[path]: site.path for path, site in walk.origins.items() if path in full},
    )


def _settled(
    source: Mapping[str, Any], knowledge: Knowledge, outputs: Sequence[str]
) -> _Pass:
    """The first pass that learns nothing new about the states."""
    for _ in range(_MOST_PASSES):
        known = knowledge.amount
        found = _Pass(source, knowledge, outputs)
        walk = found.walk
        knowledge.opened |= decisions_read_by_search(walk)
        knowledge.opened |= {
            site.path
            for site, readers in walk.lent.items()
            if readers[1:] or site in walk.values
        }
        states = {site.path: walk.values[site].then("") for site in walk.states}
        changed = [
            site.path
            for site, assumed in walk.states.items()
            if assumed not in (None, states[site.path])
            # Only a layer that is known to be a state gets its `initial`.
            or (
                site.path not in knowledge.states
                and site.definition.get("initial_output")
            )
        ]
        if not changed and known == knowledge.amount:
            found.problems = found.problems or _unnamed_states(walk)
            return found
        knowledge.states = states
    reason = "its axes differ from step to step"
    found.problems = found.problems or dict.fromkeys(changed, reason)
    return found


def _unnamed_states(walk: Walk) -> dict[str, str]:
    """The layers whose `prev:` would lack what their options do to their result."""
    return {
        site.path: "its options change a network's output, and `prev:` reads it"
        for site in walk.states
        if not f"{path_in(walk.values[site].text)}.".startswith(f"{site.spec_path}.")
    }


def _name(path: str, taken: Mapping[str, Any]) -> str:
    return unique(valid_name(path.replace("/", "_")), taken)
