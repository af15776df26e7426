"""The formats of an export, and the parts of a model that each can hold."""

from __future__ import annotations

from codegen.diagnostics import quoted_list
from codegen.parts import Only, Parts, named_parts

KINDS_OF_PARTS = {
    "onnx": ("outputs",),
    "rasr": ("search",),
    "savedmodel": ("outputs", "search"),
}
FORMATS = tuple(KINDS_OF_PARTS)


def is_file(format: str, stream: str | None) -> bool:
    """Any other export is a folder."""
    return format == "onnx" and stream is None


def exported_parts(format: str, only: Only, stream: str | None = None) -> Parts:
    """None, if they are all that the format can hold and the spec has."""
    if format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; there are {', '.join(FORMATS)}")
    if stream is not None and format == "rasr":
        raise ValueError("the format rasr cannot stream; onnx and savedmodel can")
    kinds, parts = KINDS_OF_PARTS[format], named_parts(only)
    for part in parts:
        if part.partition(".")[0] in {"losses", "outputs", "search"} - {*kinds}:
            hint = "; the format rasr holds that" * (part == "search")
            raise ValueError(
                f"the format {format} holds only {quoted_list(kinds)}, "
                f"and not `{part}`{hint}"
            )
    return parts or (() if kinds[1:] else kinds)
