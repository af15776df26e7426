"""The PyTorch target: one standalone module."""

from __future__ import annotations

from codegen.emit.module import render_module
from codegen.ir.hashing import CanonicalForm
from codegen.ir.nodes import Graph
from codegen.lowering.dialect import Dialect, ModuleTree
from codegen.pycode.build import SELF, attribute, call
from codegen.targets.torch.control_flow import (
    may_run_both_sides,
    write_condition,
    write_loop,
)
from codegen.targets.torch.keys import RESERVED, key_of
from codegen.targets.torch.layers import LOWERERS
from codegen.targets.torch.spellings import SPELLINGS

DIALECT = Dialect(
    name="torch",
    lowerers=LOWERERS,
    spellings=SPELLINGS,
    write_loop=write_loop,
    write_condition=write_condition,
    may_run_both_sides=may_run_both_sides,
    aliases={
        "torch": "torch",
        "nn": "torch.nn",
        "F": "torch.nn.functional",
        "Tensor": "torch",
    },
    attributes=RESERVED,
    most_axes=25,
    hooks=frozenset({"forward", "extra_repr"}),
    main_method="forward",
    mode=attribute(SELF, "training"),
    helpers={"_new": call("TensorFactory")},
    module_tree=ModuleTree(key_of, container="nn.Module", sequence="nn.ModuleList"),
    quotes_types=True,
)


def render(
    graph: Graph,
    canonical: CanonicalForm,
    optimize: bool = True,
    xla: bool = False,
    stream: str | None = None,
) -> str:
    """`xla` changes nothing."""
    return render_module(graph, canonical, DIALECT, optimize, False, stream)
