"""Parses the Python that a net dict holds in texts. It is never run."""

from __future__ import annotations

import ast
import warnings

from codegen.returnn.importer.problems import Unsupported

_DEEPEST = 100  # its readers recurse


def parse_python(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Unsupported(f"cannot read `{text[:80]}`") from None
    level: list[ast.AST] = [tree]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return tree
    raise Unsupported(f"`{text[:80]}` is nested past the limit of {_DEEPEST} levels")
