"""The dims in comments and docstrings, which must hold for all instances of a class."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.emit.methods import Method
from codegen.emit.sizes import Shape, Sizes
from codegen.lowering.references import Variable
from codegen.pycode.formatting import LONGEST_SUMMARY


def dims_comment(
    sizes: Sizes, methods: Sequence[Method], variables: Sequence[Variable | None]
) -> str:
    """The dims of a variable, which has one version in each of these methods."""
    shapes = (
        sizes.shape(variable.dims, method.function.scope)
        for method, variable in zip(methods, variables, strict=True)
        if variable is not None
    )
    return _common_dims([shape for shape in shapes if shape is not None])


def _common_dims(known: Sequence[Shape]) -> str:
    if not known:
        return ""
    if len({len(shape) for shape in known}) > 1:
        last = _common_dims([shape[-1:] for shape in known]) if all(known) else "[]"
        return "[...]" if last == "[]" else f"[..., {last[1:]}"
    return f"[{', '.join(map(_common_name, zip(*known, strict=True)))}]"


def _common_name(instances: Sequence[tuple[str, ...]]) -> str:
    """The most exact name of an axis on which all instances agree."""
    names: tuple[str, ...]
    for names in zip(*instances, strict=False):
        if len(set(names)) == 1:
            return names[0]
    return instances[0][-1]


def summary(sizes: Sizes, methods: list[Method]) -> str:
    """What a method takes and gives."""
    functions = [method.function for method in methods]
    inputs = ([p for p in f.parameters if f.scope in p.arguments] for f in functions)
    takes = [
        f"{methods[0].names[column[0]]} {dims_comment(sizes, methods, column)}"
        for column in zip(*inputs, strict=False)
        if column[0].dims is not None
    ]
    gives = [
        dims_comment(sizes, methods, column)
        for column in zip(*(function.results for function in functions), strict=True)
    ]
    if not any(gives):
        return ""
    sides = ", ".join(takes), f"-> {', '.join(filter(None, gives))}"
    fits = len(" ".join(sides)) <= LONGEST_SUMMARY
    return (" " if fits else "\n").join(sides).strip()
