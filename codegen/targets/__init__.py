"""The back ends. Each is imported only when it is asked for."""

from __future__ import annotations

import pkgutil

from codegen.checkout import locate_templates
from codegen.ir.hashing import CanonicalForm
from codegen.ir.nodes import Graph

_RENDERERS = {
    "tensorflow": "codegen.targets.tensorflow:render",
    "torch": "codegen.targets.torch:render",
    "returnn": "codegen.returnn.target:render",
    "returnn-torch": "codegen.targets.engines:RETURNN_TORCH.render",
    "minireturnn": "codegen.targets.engines:MINIRETURNN.render",
}
TARGETS = tuple(_RENDERERS)
# Those whose output `xla` changes.
XLA_TARGETS = ("tensorflow",)
STREAM_TARGETS = ("tensorflow", "torch")
FULL_PRECISION = "float32"
PRECISIONS = (FULL_PRECISION, "bfloat16")


def check_target(
    target: str, stream: str | None = None, precision: str = FULL_PRECISION
) -> None:
    if target not in TARGETS:
        raise ValueError(
            f"unknown target {target!r}; the targets are {', '.join(TARGETS)}"
        )
    if stream is not None and not isinstance(stream, str):
        raise TypeError(f'`stream` must name a dim, as "time" does, not be {stream!r}')
    if stream is not None and target not in STREAM_TARGETS:
        raise ValueError(
            f"the target {target} cannot stream; {' and '.join(STREAM_TARGETS)} can"
        )
    if precision not in PRECISIONS:
        raise ValueError(
            f"the precision is {' or '.join(PRECISIONS)}, not {precision!r}"
        )
    if precision != FULL_PRECISION and target != "tensorflow":
        hint = "" if target == "returnn" else "; in PyTorch, use `torch.autocast`"
        raise ValueError(f"the target {target} takes no precision{hint}")


def render(
    graph: Graph,
    canonical: CanonicalForm,
    target: str,
    stream: str | None = None,
    precision: str = FULL_PRECISION,
    **settings: object,
) -> str:
    check_target(target, stream, precision)
    if precision != FULL_PRECISION:
        settings["precision"] = precision
    if stream is not None:
        settings["stream"] = stream
    locate_templates()
    source: str = pkgutil.resolve_name(_RENDERERS[target])(graph, canonical, **settings)
    return source
