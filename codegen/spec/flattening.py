"""Writes a spec as one self-contained file, without includes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import yaml

from codegen.diagnostics import Position, Source
from codegen.spec.document import load_document
from codegen.spec.expressions import parse_expression
from codegen.spec.nodes import Items, Node, Scalar, is_empty
from codegen.spec.shipped import is_shipped
from codegen.spec.syntax import Name, Spec, Unparsed, parts_of
from codegen.spec.words import is_name, normalised

# YAML as lists, dicts, None and texts: a spec gives a scalar its type by its place.
# One in quotes is `{_QUOTED: text}`, since `"007"` can be text where `007` is a number.
Tree = Any
_QUOTED = '"'
_STR = "tag:yaml.org,2002:str"
_FROM_INCLUDES = ("params", "dims", "modules")


def flatten(spec: Spec) -> dict[str, Tree]:
    """The text of a spec that was read without overrides, with all that it includes.

    It comes from the bytes that were read, whatever the files hold by now. Only the
    includes of netgen's own library stay, since what those mean never changes.
    """
    main = _tree_of(spec.position.source)
    tree = {key: main[key] for key in ("netgen", "description") if key in main}
    files = {module.position.source.name for module in spec.modules.values()}
    tree["include"] = sorted(filter(is_shipped, files)) or None
    for key in _FROM_INCLUDES:
        tree[key] = {
            name: _tree_of(definition.position.source)[key][name]
            for name, definition in getattr(spec, key).items()
            if not is_shipped(definition.position.source.name)
        }
    rest = {key: main[key] for key in main if key not in tree}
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


def without_idle_quotes(spec: Tree, values: Tree) -> list[Tree]:
    """Both trees, with quotes only where they may make a text of a number.

    Only `class: python` takes texts of any form. A `spec` that is not known may have one.
    """
    takes_text = isinstance(spec, str) or _has_key(spec, ("kwargs", "version"))

    def plain(tree: Tree) -> Tree:
        if isinstance(tree, list):
            return list(map(plain, tree))
        if not isinstance(tree, dict):
            return tree
        if not _is_quoted(tree):
            return {key: plain(value) for key, value in tree.items()}
        return tree if takes_text and _is_constant(tree[_QUOTED]) else tree[_QUOTED]

    return [plain(spec), plain(values)]


def _has_key(tree: Tree, keys: tuple[str, ...]) -> bool:
    return isinstance(tree, dict) and any(
        key in keys or _has_key(value, keys) for key, value in tree.items()
    )


def _is_quoted(tree: Mapping[str, Tree]) -> bool:
    return len(tree) == 1 and isinstance(tree.get(_QUOTED), str)


def _is_constant(text: str) -> bool:
    """Whether it would be a value without its quotes, in a spec without any names."""
    expr = parse_expression(text, lambda offset: Position(Source("")))
    return not any(isinstance(part, Name | Unparsed) for part in parts_of(expr))


def mapping_to_yaml(mapping: Mapping[str, Any]) -> bytes:
    """A spec from Python, whose texts are as good as quoted."""
    node = _Quoting(sort_keys=False).represent_data(mapping)
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # libyaml's, if it is there
    data: bytes = yaml.serialize(node, Dumper=dumper, encoding="utf-8")
    return data


class _Quoting(yaml.representer.SafeRepresenter):
    def represent_data(self, data: object) -> yaml.Node:
        if isinstance(data, str) and not is_name(data):
            return self.represent_scalar(_STR, data, "'")
        node: yaml.Node = super().represent_data(data)
        return node


def to_yaml(tree: Tree) -> str:
    return yaml.dump(
        tree,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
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

    def represent_data(self, data: Tree) -> yaml.Node:
        if isinstance(data, dict) and _is_quoted(data):
            return self.represent_scalar(_STR, data[_QUOTED], '"')
        node: yaml.Node = super().represent_data(data)
        if isinstance(node, yaml.CollectionNode):
            items = data.values() if isinstance(data, dict) else data
            # In brackets, a text such as `min(1, 2)` would gain quotes.
            node.flow_style = all(map(self._fits_in_brackets, items))
        return node

    def _fits_in_brackets(self, item: Tree) -> bool:
        if isinstance(item, str):
            return bool(self.analyze_scalar(item).allow_flow_plain)
        return item is None or (isinstance(item, dict) and _is_quoted(item))


def _tree_of(source: Source) -> Tree:
    return _parsed(source.lines, source.name)


@lru_cache(maxsize=16)
def _parsed(lines: tuple[str, ...], name: str) -> Tree:
    return _as_tree(load_document("\n".join(lines).encode(), name)[0])


def _as_tree(node: Node) -> Tree:
    if isinstance(node, Scalar):
        if node.style:
            return {_QUOTED: node.text}
        return None if is_empty(node) else node.text
    if isinstance(node, Items):
        return [_as_tree(item) for item in node.items]
    return {key: _as_tree(pair.value) for key, pair in node.pairs.items()}
