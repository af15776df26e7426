"""A checked network: what `codegen.load` returns."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from codegen.building import build_graph
from codegen.checks.usage import usage_warnings
from codegen.diagnostics import Diagnostic
from codegen.ir.hashing import CanonicalForm, canonical_form
from codegen.ir.nodes import Graph
from codegen.parts import Only, cut, named_parts
from codegen.spec import parse_spec, read_spec
from codegen.targets import render


class Network:
    """A spec that has been resolved and checked. Get one from `load`."""

    def __init__(self, graph: Graph, only: Only = None) -> None:
        if parts := named_parts(only):
            self.warnings = tuple(usage_warnings(graph))  # the cut leaves layers unused
        self._graph = cut(graph, parts)

    def _other_part(self, only: Only) -> Network:
        """A part of the same spec, which this one need not have."""
        return Network(build_graph(self._graph.spec), only)

    @cached_property
    def _canonical(self) -> CanonicalForm:
        return canonical_form(self._graph)

    @property
    def hash(self) -> str:
        """The model hash: equal for two specs whose models are interchangeable."""
        return self._canonical.digest

    @cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(usage_warnings(self._graph))

    def render(
        self,
        target: str = "tensorflow",
        *,
        optimize: bool = True,
        xla: bool = False,
        stream: str | None = None,
        precision: str = "float32",
    ) -> str:
        """The source of a standalone module.

        `optimize` moves work out of loops. `xla` picks the forms that compile, and are
        fast, under `jit_compile=True`. Neither changes a result or the hash.
        `stream` names a dim, and adds the methods that take it chunk by chunk.
        With the `precision` "bfloat16", TensorFlow multiplies in that.

        Raises:
            SpecError: If the target cannot express some part of the network.
        """
        return render(
            self._graph,
            self._canonical,
            target,
            stream,
            precision,
            optimize=optimize,
            xla=xla,
        )


def load(
    path: str | os.PathLike[str],
    params: Mapping[str, object] | None = None,
    *,
    only: Only = None,
) -> Network:
    """Reads and checks a spec. `params` replaces its params and declared dims by name.

    `only` cuts the model down to a part or a list of parts: "losses", "search",
    "outputs" or "outputs.NAME".

    Raises:
        SpecError: With every independent mistake.
    """
    return Network(build_graph(read_spec(path, params)), only)


def load_bytes(
    data: bytes,
    name: str,
    folder: Path,
    params: Mapping[str, object] | None = None,
    only: Only = None,
) -> Network:
    """Like `load`, for a spec that is in no file. Includes are relative to `folder`."""
    return Network(build_graph(parse_spec(data, name, folder, params)), only)
