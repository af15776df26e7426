"""The dims in comments and docstrings, which must hold for all instances of a class."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.targets.python.methods import Method, Shape

_LONGEST_SUMMARY = 78


def dims_comment(shapes: Sequence[Shape | None]) -> str:
    known = [shape for shape in shapes if shape is not None]
    if not known:
        return ""
    if len({len(shape) for shape in known}) > 1:
        last = dims_comment([shape[-1:] for shape in known]) if all(known) else "[]"
        return "[...]" if last == "[]" else f"[..., {last[1:]}"
    return f"[{', '.join(map(_common_name, zip(*known, strict=True)))}]"


def _common_name(instances: Sequence[tuple[str, ...]]) -> str:
    """The most exact name of an axis on which all instances agree."""
    names: tuple[str, ...]
    for names in zip(*instances, strict=False):
        if len(set(names)) == 1:
            return names[0]
    return instances[0][-1]


def summary(methods: list[Method]) -> str:
    """What a method takes and gives."""
    takes = [
        f"{column[0][0]} {dims_comment([shape for _, shape in column])}"
        for column in zip(*(method.takes for method in methods), strict=False)
        if column[0][1] is not None
    ]
    gives = [
        dims_comment(column) for column in zip(*(m.gives for m in methods), strict=True)
    ]
    if not any(gives):
        return ""
    sides = ", ".join(takes), f"-> {', '.join(filter(None, gives))}"
    fits = len(" ".join(sides)) <= _LONGEST_SUMMARY
    return (" " if fits else "\n").join(sides).strip()
