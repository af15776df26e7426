"""The id of a job that renders a spec. Ids are frozen: docs/sisyphus.md defines them."""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codegen.building import build_graph
from codegen.diagnostics import SpecError
from codegen.dims.pending import Pending
from codegen.ir.hashing import canonical_form
from codegen.ir.nodes import Graph
from codegen.jobs.sweep import Sweep
from codegen.parts import Parts, borrowed_part, cut
from codegen.planning.streaming.axis import StreamedAxis
from codegen.spec import parse_spec, read_spec
from codegen.spec.flattening import (
    Tree,
    flatten,
    mapping_to_yaml,
    value_tree,
    without_idle_quotes,
)
from codegen.spec.overrides import with_overrides
from codegen.spec.syntax import Spec
from codegen.targets import FULL_PRECISION, XLA_TARGETS, check_target

SpecSource = str | os.PathLike[str] | Mapping[str, Any]


class _ThreadsOwn(threading.local):
    """A sweep rewrites its graphs in place, so each thread has one to itself."""

    def __init__(self) -> None:
        self.sweep = Sweep()


_OWN = _ThreadsOwn()


@dataclass(frozen=True)
class Snapshot:
    """A spec as it was when its job got its id.

    Attributes:
        text: The self-contained spec, before any override, as JSON.
    """

    job_hash: str
    text: str


def snapshot(
    source: SpecSource,
    params: Mapping[str, object],
    target: str,
    xla: bool = False,
    parts: Parts = (),
    stream: str | None = None,
    precision: str = FULL_PRECISION,
) -> Snapshot:
    """Reads, checks and hashes a spec. A value that a job will compute is a `Pending`."""
    check_target(target, stream, precision)
    spec = _read(source)
    overridden = with_overrides(spec, params)
    try:
        with borrowed_part(_OWN.sweep.build_graph(overridden), parts) as graph:
            model = canonical_form(graph).digest
            stream = stream if stream is None else _place_of(graph, stream)
    except SpecError:
        known = {name: value for name, value in params.items() if not is_pending(value)}
        if len(known) == len(params):
            raise
        # With its own values in the open places, the spec shows its real mistakes.
        cut(build_graph(with_overrides(spec, known)), parts)
        model = _text_digest(_without_descriptions(flatten(spec)), params, parts)
    return Snapshot(
        _job_hash(model, target, xla, parts, stream, precision),
        json.dumps(flatten(spec)),
    )


def hash_of_produced(
    spec: Pending,
    params: Mapping[str, object],
    target: str,
    xla: bool = False,
    parts: Parts = (),
    stream: str | None = None,
    precision: str = FULL_PRECISION,
) -> str:
    """The hash of a job whose spec another job has yet to write."""
    check_target(target, stream, precision)
    model = _text_digest(spec.text, params, parts)
    return _job_hash(model, target, xla, parts, stream, precision)


def _place_of(graph: Graph, dim: str) -> str:
    """The model hash does not know the names of dims."""
    axis = StreamedAxis(graph, dim)
    name = axis.inputs[0]
    return f"{name}:{graph.inputs[name].type.dims.index(axis.dim)}"


def export_hash(
    render_hash: str, format: str, files: list[tuple[bytes, dict[str, str]]]
) -> str:
    """A file of weights is known by the bytes that Sisyphus hashes it as."""
    weights = sorted((file.hex(), sorted(moves.items())) for file, moves in files)
    text = f"{render_hash} {format} {json.dumps(weights)}"
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def placeholder(identity: bytes) -> Pending:
    """Stands for a delayed value, by the bytes that Sisyphus hashes it as."""
    return Pending(f"delayed({hashlib.sha256(identity).hexdigest()[:32]})")


def is_pending(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(is_pending, value))
    return isinstance(value, Pending)


def _read(source: SpecSource) -> Spec:
    if not isinstance(source, Mapping):
        return read_spec(source)
    plain = json.loads(json.dumps(source, default=_plain))
    return parse_spec(mapping_to_yaml(plain), "<mapping>", Path())


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(type(value), "tolist"):
        return value.tolist()
    # Not its `repr`, for which a delayed value would try to compute itself.
    found = type(value).__name__
    raise TypeError(f"a spec cannot hold a `{found}`; pass a delayed value in `params`")


def _job_hash(
    model: str, target: str, xla: bool, parts: Parts, stream: str | None, precision: str
) -> str:
    if not isinstance(xla, bool):
        raise TypeError(f"`xla` must be True or False, not {xla!r}")
    text = f"{model} {target}"
    if xla and target in XLA_TARGETS:
        text += " xla"
    if precision != FULL_PRECISION:
        text += f" {precision}"
    if parts:  # it may have the whole model's hash, but it loads weights otherwise
        text += " only"
    if stream is not None:
        text += f" stream {stream}"
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _text_digest(spec: Tree, params: Mapping[str, object], parts: Parts) -> str:
    """For a model whose graph is not known yet. It never takes two models for one."""
    values = {name: value_tree(value) for name, value in params.items()}
    text = json.dumps(without_idle_quotes(spec, values), sort_keys=True)
    return hashlib.sha256(" ".join([text, *parts]).encode()).hexdigest()


def _without_descriptions(tree: Tree, depth: int = 0) -> Tree:
    """Leaves out the spec's and its modules' descriptions; deeper, the key may be a name."""
    plain = {key: value for key, value in tree.items() if key != "description"}
    if depth == 0 and "modules" in plain:
        modules = plain["modules"].items()
        plain["modules"] = {name: _without_descriptions(m, 1) for name, m in modules}
    return plain
