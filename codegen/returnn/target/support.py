"""Which classes and options this target has. Whatever is not declared is refused."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from codegen.lowering.table import Table

LOWERERS: Table[Callable[..., Any]] = Table("RETURNN")
LOWERERS.hints["weight_decay"] = (
    "leave it out, and give RETURNN's optimiser its `weight_decay` option"
)
LOWERERS.hints["layer_drop_coin"] = "it is the option `layer_drop`; leave that out"
lowers, refusal = LOWERERS.lowers, LOWERERS.refusal
