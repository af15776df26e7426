"""Which classes and options this target has. Whatever is not declared here is refused."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from codegen.diagnostics import Mistake
from codegen.graph.nodes import Node
from codegen.layers import LayerClass

if TYPE_CHECKING:
    from codegen.targets.returnn.op import Op, Value

Lower = Callable[["Op"], "Value | None"]
_HINT = "docs/layers.md says what each target has"


@dataclass(frozen=True)
class Support:
    """How a class is lowered.

    Attributes:
        options: Those that `lower` heeds. Any other must be at its default.
        limits: For the reference: what else `lower` refuses.
    """

    lower: Lower
    options: frozenset[str]
    limits: str

    def lacking(self, op: LayerClass) -> list[str]:
        return [name for name in op.options if name not in self.options]


_SUPPORT: dict[str, Support] = {}


def lowers(
    *names: str, options: str = "", limits: str = ""
) -> Callable[[Lower], Lower]:
    def register(lower: Lower) -> Lower:
        for name in names:
            _SUPPORT[name] = Support(lower, frozenset(options.split()), limits)
        return lower

    return register


@cache
def supported() -> dict[str, Support]:
    package = importlib.import_module(f"{__package__}.layers")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _SUPPORT


def refusal(what: str, hint: str = _HINT, option: str | None = None) -> Mistake:
    return Mistake(f"the RETURNN target has no {what}", hint=hint, option=option)


def support_of(node: Node) -> Support:
    """Raises a `Mistake` for a class or an option that the target does not know."""
    assert node.op is not None
    support = supported().get(node.class_name)
    if support is None and node.class_name == "weight_decay":
        hint = "leave it out, and give RETURNN's optimiser its `weight_decay` option"
        raise refusal("class `weight_decay`", hint)
    if support is None:
        raise refusal(f"`{node.class_name}`")
    for name in support.lacking(node.op):
        default = node.op.defaults.get(name)
        if name in node.slots or node.options.get(name, default) != default:
            raise refusal(f"`{node.class_name}` with `{name}`", option=name)
    return support
