"""The TensorFlow target: one standalone module."""

from __future__ import annotations

from codegen.emit.module import render_module
from codegen.ir.hashing import CanonicalForm
from codegen.ir.nodes import Graph
from codegen.lowering.dialect import Dialect
from codegen.targets.tensorflow.control_flow import (
    MOST_AXES,
    may_run_both_sides,
    write_condition,
    write_loop,
)
from codegen.targets.tensorflow.layers import LOWERERS
from codegen.targets.tensorflow.spellings import SPELLINGS

DIALECT = Dialect(
    name="tensorflow",
    lowerers=LOWERERS,
    spellings=SPELLINGS,
    write_loop=write_loop,
    write_condition=write_condition,
    may_run_both_sides=may_run_both_sides,
    aliases={"tf": "tensorflow"},
    attributes=frozenset(
        {
            *("name", "name_scope", "submodules", "variables", "with_name_scope"),
            *("trainable_variables", "non_trainable_variables", "signatures"),
            *("parameters", "save_weights", "load_weights", "export"),
        }
    ),
    most_axes=MOST_AXES,
    keeps_masks=True,
)


def render(
    graph: Graph,
    canonical: CanonicalForm,
    optimize: bool = True,
    xla: bool = False,
    stream: str | None = None,
    precision: str = "",
) -> str:
    return render_module(
        graph, canonical, DIALECT, optimize, xla, stream, precision=precision
    )
