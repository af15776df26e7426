"""Writes the layer reference from the declarations.

python -m codegen.views.reference > docs/layers.md
"""

from __future__ import annotations

import inspect
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from codegen.diagnostics import quoted_list
from codegen.layers import CLASSES, LayerClass
from codegen.layers.declaration import REQUIRED, Option
from codegen.layers.elementwise import SYNONYMS
from codegen.layers.initializers import (
    INITIALIZER,
    INITIALIZERS,
    SHORTHANDS,
    Initializer,
)
from codegen.layers.structure import COMMON_OPTIONS
from codegen.resolve.placement import NETWORKS
from codegen.returnn.target.layers import LOWERERS

UPDATE = "python -m codegen.views.reference > docs/layers.md"
_INTRODUCTION = """\
[The language](language.md) says how layers are written. A class that is shown as a call has no
weights, and may also stand in an expression, with its options as keywords. A class with one input
concatenates a list in `from`. A dash means that the option may be left out."""

_FANS = """\
For a stored weight `[window..., in, out]`, `fan_in` is `in` times the window's size, `fan_out` is `out` times
that size, and `fan_avg` is their mean. A vector is both `in` and `out`. With `groups`, `in` is one group's inputs,
and `out` all outputs. An LSTM's `out` holds all four gates.

`initializers: torch`, at the top of a spec, gives each layer that sets no initialiser of its own the one of PyTorch:

| Class | Weights and biases start |
|---|---|
| `linear`, `conv` | Uniform within `1 / sqrt(fan_in)` of zero |
| `transposed_conv` | The same with `fan_out` |
| `lstm`, `gru`, `rnn` | The same with the size of the state. A GRU's `recurrent_bias` and peepholes stay zero. |
| `embedding`, `positional_embedding` | Standard normal |
| Attention | Projections as in `linear`, and biases at zero. Tables of positions keep netgen's default. |"""


def reference() -> str:
    """The whole page, in Markdown."""
    families: dict[str, list[LayerClass]] = defaultdict(list)
    for op in sorted(CLASSES.values(), key=lambda op: (op.family, op.name)):
        families[op.family.replace("_", " ").capitalize()].append(op)
    contents = [
        (
            f"[{title}](#{title.lower().replace(' ', '-')})",
            quoted_list(op.name for op in ops),
        )
        for title, ops in families.items()
    ]
    paragraphs = [
        f"<!-- Generated from codegen/layers/. To update: {UPDATE} -->",
        "# Layer classes",
        _INTRODUCTION,
        _table(("Family", "Classes"), contents),
        *_targets(),
        "## Options of every layer",
        _options(COMMON_OPTIONS),
    ]
    for title, ops in families.items():
        paragraphs += [f"## {title}", *_family(ops)]
    return "\n\n".join([*paragraphs, *_initializers()]) + "\n"


def _family(ops: list[LayerClass]) -> Iterator[str]:
    brief = [op for op in ops if _call(op) and not op.options and "\n" not in op.doc]
    if brief:
        rows = [(f"`{_call(op)}`", f"{op.doc} {_synonyms(op)}") for op in brief]
        yield _table(("Class", "Gives"), rows)
    for op in (op for op in ops if op not in brief):
        yield f"### `{op.name}`"
        if _call(op):
            yield f"`{_call(op)}`"
        yield f"{inspect.cleandoc(op.doc)} {_synonyms(op)}".rstrip()
        if op.options:
            yield _options(op.options)
        if limits := _in_returnn(op):
            yield f"In the RETURNN target: {limits}"


def _targets() -> Iterator[str]:
    lacking = [name for name in sorted(CLASSES) if name not in LOWERERS.support]
    limited = [
        n for n in sorted(CLASSES) if n in LOWERERS.support and _in_returnn(CLASSES[n])
    ]
    yield "## Targets"
    yield _table(
        ("Target", "Lacks", "Has with limits, which each class states"),
        [
            ("`tensorflow`", "-", "-"),
            ("[`torch`](pytorch.md)", "-", "-"),
            (
                "[`returnn`](returnn-target.md)",
                quoted_list(lacking),
                quoted_list(limited),
            ),
        ],
    )


def _in_returnn(op: LayerClass) -> str:
    support = LOWERERS.support.get(op.name)
    if support is None:
        return "refused."
    lacking = support.lacking(op)
    defaults = f"only the default of {quoted_list(lacking)}. " if lacking else ""
    limits = (
        support.limits if defaults else support.limits[:1].lower() + support.limits[1:]
    )
    return (defaults + limits).strip()


def _call(op: LayerClass) -> str | None:
    if op.has_weights or op.name in (*NETWORKS, "eval") or op.family == "losses":
        return None
    inputs = ["a", "b", "..."] if op.arity is None else list("abcdef"[: op.arity])
    keywords = [f"{name}=..." for name in op.required if name not in op.positional]
    arguments = [*(["x"] if op.arity == 1 else inputs), *op.positional, *keywords]
    return f"{op.name}({', '.join(arguments)})"


def _synonyms(op: LayerClass) -> str:
    others = [other for other, name in SYNONYMS.items() if name == op.name]
    return f"Also called {quoted_list(others)}." if others else ""


def _options(options: Mapping[str, Option]) -> str:
    rows = [
        (f"`{name}`", option.kind.description, _default(option), option.doc)
        for name, option in options.items()
    ]
    return _table(("Option", "Takes", "Default", "Meaning"), rows)


def _default(option: Option) -> str:
    if option.default is REQUIRED:
        return "required"
    return "-" if option.default is None else f"`{_as_written(option.default)}`"


def _as_written(value: object) -> str:
    if isinstance(value, Initializer):
        for name in SHORTHANDS:
            if INITIALIZER.convert(name) == value:
                return name
        keywords = ", ".join(f"{key}={given}" for key, given in value.options)
        return f"{value.name}({keywords})" if keywords else value.name
    if isinstance(value, tuple):
        items = ", ".join(map(_as_written, value))
        return items if len(value) == 1 else f"[{items}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _initializers() -> Iterator[str]:
    yield "## Initialisers"
    yield (
        "Write a name, a call such as `normal(stddev=0.02)`, a mapping with a `class`, "
        "or a number for a constant."
    )
    rows = [
        (f"`{name}`", "; ".join(f"`{k}` ({_default(o)})" for k, o in options.items()))
        for name, options in INITIALIZERS.items()
    ]
    rows += [
        (f"`{name}`", f"none: it is `variance_scaling({', '.join(keywords)})`")
        for name, options in SHORTHANDS.items()
        for keywords in [[f"{key}={value}" for key, value in options.items()]]
    ]
    yield _table(("Name", "Options, with their defaults"), rows)
    yield "The options of `variance_scaling`:"
    yield _options(INITIALIZERS["variance_scaling"])
    yield _FANS


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        "| "
        + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row)
        + " |"
        for row in (head, ["---"] * len(head), *rows)
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
