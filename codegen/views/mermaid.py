"""A picture as a Mermaid flowchart, which GitHub and GitLab draw."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codegen.views.picture import FILLS, Box, Picture

# What Mermaid would read as syntax, HTML, Markdown or mathematics.
_SPECIAL = re.compile(r"""[#"'&<>`*\\|{}\[\]$%~]|\b_|_\b""")


def to_mermaid(picture: Picture) -> str:
    lines = [line for box in picture.boxes for line in _box(box)]
    for arrow in picture.arrows:
        words = ["prev"] * arrow.is_previous + [arrow.dims] * bool(arrow.dims)
        label = f'|"{_escape(": ".join(words))}"|' if words else ""
        link = "-.->" if arrow.is_previous else "-->"
        lines.append(f"{arrow.source.key} {link}{label} {arrow.target.key}")
    lines += [
        f"classDef {role} fill:{fill},stroke:#444444,color:#000000"
        for role, fill in FILLS.items()
    ]
    return "\n  ".join(["flowchart BT", *lines]) + "\n"


def _box(box: Box) -> Iterator[str]:
    title, lines = f"<b>{_escape(box.title)}</b>", map(_escape, box.lines)
    if box.inside:
        yield f'subgraph {box.key}["{" ".join([title, *lines])}"]'
        yield from (f"  {line}" for inner in box.inside for line in _box(inner))
        yield "end"
    else:
        left, right = ("[", "]") if box.role in ("input", "output") else ("(", ")")
        yield f'{box.key}{left}"{"<br>".join([title, *lines])}"{right}:::{box.role}'


def _escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", text)
