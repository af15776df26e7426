"""A picture in Graphviz's language."""

from __future__ import annotations

import html
import math
from collections.abc import Iterator
from typing import Literal

from codegen.views.picture import FILLS, Arrow, Box, Picture

Course = Literal["straight", "level", "free"]
_FONT = 'fontname="Arial"'
_SETTINGS = (
    f"graph [{_FONT}, fontsize=11, rankdir=BT, ranksep=0.25, nodesep=0.4, "
    "labelloc=b, labeljust=l, pad=0.1]",
    f'node [{_FONT}, fontsize=11, shape=box, style="rounded,filled", color="#444444", '
    'margin="0.12,0.04", height=0.3, width=2.3]',
    f'edge [{_FONT}, fontsize=8, color="#444444", fontcolor="#666666", arrowsize=0.6]',
)


def to_dot(picture: Picture) -> str:
    lines = [*_SETTINGS, f"tooltip={_tooltip(picture.description or 'model')}"]
    lines += [line for box in picture.boxes for line in _box(box)]
    spine, heights = _spine(picture)
    entering = [a for a in picture.arrows if a.enters_loop and a.source in heights]
    labelled = set()
    for arrow in sorted(picture.arrows, key=lambda arrow: arrow not in spine):
        # A tensor with several readers has its dims on the first arrow.
        has_label = (arrow.source, arrow.dims) not in labelled
        labelled.add((arrow.source, arrow.dims))
        course: Course = "straight" if arrow in spine else "free"
        if (
            entering == [arrow]
            and heights[arrow.source] >= heights.get(arrow.target, 0) > 0
        ):
            course = "level"  # so a loop stands beside what it reads, not on top of it
        lines.append(_arrow(arrow, course, has_label))
    return "\n  ".join(["digraph model {", *lines]) + "\n}\n"


def _spine(picture: Picture) -> tuple[set[Arrow], dict[Box, int]]:
    """The arrows to keep straight, and the length of the longest way into each box."""
    heights: dict[Box, int] = {}
    into: dict[Box, Arrow] = {}
    for arrow in picture.arrows:
        height = heights.get(arrow.source, 0) + 1
        is_upward = not (arrow.is_previous or arrow.enters_loop)
        if is_upward and height > heights.get(arrow.target, 0):
            heights[arrow.target], into[arrow.target] = height, arrow
    # Where the ways fork, the one that leads highest stays straight.
    onward: dict[Box, Arrow] = {}
    summits: dict[Box, int] = {}
    for box in sorted(into, key=heights.__getitem__, reverse=True):
        arrow, summit = into[box], summits.get(box, heights[box])
        if summit > summits.get(arrow.source, 0):
            onward[arrow.source], summits[arrow.source] = arrow, summit
    return set(onward.values()), heights


def _box(box: Box) -> Iterator[str]:
    title, lines = f"<b>{html.escape(box.title)}</b>", [*map(html.escape, box.lines)]
    tooltip = f"tooltip={_tooltip(box.description or box.title)}"
    small = [f'<font point-size="9">{line}</font>' for line in lines]
    if not box.inside:
        is_end = box.role in ("input", "output")
        look = (
            "style=solid, penwidth=1.5, width=1"
            if is_end
            else f'fillcolor="{FILLS[box.role]}"'
        )
        yield f"{box.key} [label=<{'<br/>'.join([title, *small])}>, {look}, {tooltip}]"
        return
    label = "".join(f'{line}<br align="left"/>' for line in [title, *small])
    colours = (
        ("#4a78a8", "#f5f9fd") if box.is_control_flow else ("#999999", "#0000000a")
    )
    yield f"subgraph cluster_{box.key} {{"
    yield f'  graph [label=<{label}>, style="rounded,filled", {tooltip}]'
    yield '  graph [color="{}", fillcolor="{}"]'.format(*colours)
    yield from (f"  {line}" for inner in box.inside for line in _box(inner))
    yield "}"


def _arrow(arrow: Arrow, course: Course, has_label: bool) -> str:
    ends = [arrow.source.key, arrow.target.key]
    looks = {"straight": ["weight=500"], "level": ["minlen=0"], "free": []}[course]
    words = [arrow.dims] if has_label and arrow.dims else []
    if arrow.is_previous or course == "level":
        ends.reverse()  # so that it does not upset the order of the layers
        looks.append("dir=back")
    if arrow.is_previous:
        words.insert(0, "prev")
        looks += ["style=dashed", 'color="#4a78a8"', "weight=0"]
    elif course == "free" and arrow.target.role == "output":
        looks.append("minlen=2")
    if words:
        looks += _label(": ".join(words), course, arrow.target.role == "output")
    return " -> ".join(ends) + f" [{', '.join(looks)}]" * bool(looks)


def _label(text: str, course: Course, is_result: bool) -> list[str]:
    """A plain label would bend an arrow, so some are set beside one of its ends."""
    if course == "free" and not is_result:
        return [f"label=<  {html.escape(text)}>"]
    along, across = 8, 6 + 2 * len(text)  # in points, to the middle of the text
    if course == "free":
        end, along, across = "head", 24, -across
    elif course == "level":
        end, along, across = "head", -across, -22  # clear of the box that it leaves
    else:
        end = "tail"
    return [
        f"{end}label=<{html.escape(text)}>",
        f"labelangle={math.degrees(math.atan2(across, along)):.0f}",
        f"labeldistance={math.hypot(along, across) / 10:.1f}",
    ]


def _tooltip(text: str) -> str:
    """Graphviz reads backslashes twice in a tooltip, and then entities."""
    return '"' + html.escape(text).replace("\\", "\\" * 4) + '"'
