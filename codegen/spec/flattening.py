"""Writes a spec as one self-contained file, without includes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import yaml

from codegen.diagnostics import Source
from codegen.spec.document import load_document
from codegen.spec.nodes import Items, Node, Scalar, is_empty
from codegen.spec.syntax import Spec
from codegen.spec.words import normalised

# YAML as lists, dicts, None and texts: a spec gives a scalar its type by its place.
Tree = Any
_FROM_INCLUDES = ("params", "dims", "modules")


def flatten(spec: Spec) -> dict[str, Tree]:
    """The text of a spec that was read without overrides, with all that it includes.

    It comes from the bytes that were read, whatever the files hold by now.
    """
    main = _tree_of(spec.position.source)
    tree = {key: main[key] for key in ("netgen", "description") if key in main}
    for key in _FROM_INCLUDES:
        definitions = getattr(spec, key).items()
        tree[key] = {
            name: _tree_of(d.position.source)[key][name] for name, d in definitions
        }
    rest = {key: main[key] for key in main if key not in tree and key != "include"}
    return {
        key: value
        for key, value in (tree | rest).items()
        if value not in ({}, None) or key == "network"
    }


def with_values(
    tree: Mapping[str, Tree], values: Mapping[str, object]
) -> dict[str, Tree]:
    """The tree with other values for some params or dims."""
    changed = dict(tree)
    for name, value in values.items():
        key = "params" if normalised(name) in tree.get("params", ()) else "dims"
        changed[key] = {**changed.get(key, {}), normalised(name): value_tree(value)}
    return changed


def value_tree(value: object) -> Tree:
    """A value as `--set` reads it."""
    if isinstance(value, str):
        return _as_tree(load_document(value.encode(), "a param")[0])
    if isinstance(value, list | tuple):
        return [value_tree(item) for item in value]
    return None if value is None else str(value).lower()


def to_yaml(tree: Tree) -> str:
    return yaml.dump(
        tree,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=100,
    )


class _Dumper(yaml.SafeDumper):
    """Writes `512` without quotes, though it is a text here."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [entry for entry in entries if entry[0].endswith((":null", ":merge"))]
        for first, entries in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }

    def ignore_aliases(self, data: object) -> bool:
        return True


def _tree_of(source: Source) -> Tree:
    return _parsed(source.lines, source.name)


@lru_cache(maxsize=16)
def _parsed(lines: tuple[str, ...], name: str) -> Tree:
    return _as_tree(load_document("\n".join(lines).encode(), name)[0])


def _as_tree(node: Node) -> Tree:
    if isinstance(node, Scalar):
        return None if is_empty(node) else node.text
    if isinstance(node, Items):
        return [_as_tree(item) for item in node.items]
    return {key: _as_tree(pair.value) for key, pair in node.pairs.items()}
