"""Takes the annotations off a building block: a config imports nothing for them."""

from __future__ import annotations

import ast
from functools import cache

from codegen.pycode import formatting


@cache
def without_annotations(source: str) -> str:
    lines = source.split("\n")
    functions = (
        n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef)
    )
    for function in sorted(functions, key=lambda function: -function.lineno):
        for argument in ast.walk(function.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        head = f"def {function.name}({ast.unparse(function.args)}):".replace("'", '"')
        depth = function.col_offset // len(formatting.INDENT)
        start = function.lineno - 1
        end = next(i for i in range(start, len(lines)) if lines[i].endswith(":"))
        lines[start : end + 1] = [formatting.head(head, depth)]
    return "\n".join(lines)
