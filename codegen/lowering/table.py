"""Which classes and options a target has. Whatever its table lacks is refused."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar, cast

from codegen.diagnostics import Diagnostic, Mistake
from codegen.ir.nodes import Node
from codegen.layers import LayerClass

Lowerer = TypeVar("Lowerer")
F = TypeVar("F")  # a lowerer, which may take further arguments from another
_HINT = "docs/layers.md says what each target has"


@dataclass(frozen=True)
class Support(Generic[Lowerer]):
    """How a class is lowered.

    Attributes:
        options: Those that `lower` heeds. Any other must be at its default.
        limits: For the reference: what else `lower` refuses.
    """

    lower: Lowerer
    options: frozenset[str]
    limits: str

    def lacking(self, op: LayerClass) -> list[str]:
        # By now an `activation` is a node of its own.
        heeded = {*self.options, "activation"}
        return [name for name in op.options if name not in heeded]


class Table(Generic[Lowerer]):
    """The lowerers of a target, by class name. They override those of `base`.

    `hints` says what to do without some of the classes that it lacks.
    """

    def __init__(self, title: str, base: Table[Lowerer] | None = None) -> None:
        self.title = title
        self.hints: dict[str, str] = {}
        self.support: ChainMap[str, Support[Lowerer]] = (
            base.support.new_child() if base else ChainMap()
        )

    def lowers(
        self, *class_names: str, options: str = "", limits: str = ""
    ) -> Callable[[F], F]:
        """Registers a lowerer. `options` lists those that it heeds, with spaces between."""

        def register(lower: F) -> F:
            support = Support(cast(Lowerer, lower), frozenset(options.split()), limits)
            self.support.update(dict.fromkeys(class_names, support))
            return lower

        return register

    def overrides(self, *class_names: str) -> Callable[[F], F]:
        """Registers a lowerer that ends in that of the base, and so heeds what it does."""

        def register(lower: F) -> F:
            for name in class_names:
                self.support[name] = replace(
                    self.support[name], lower=cast(Lowerer, lower)
                )
            return lower

        return register

    def lowerer_of(self, node: Node) -> Lowerer:
        """Raises a `Mistake` for a class or an option that the target does not know."""
        assert node.op is not None
        support = self.support.get(node.class_name)
        if support is None:
            hint = self.hints.get(node.class_name, _HINT)
            raise self.refusal(f"`{node.class_name}`", hint)
        for name in support.lacking(node.op):
            default = node.op.defaults.get(name)
            if name in node.slots or node.options.get(name, default) != default:
                raise self.refusal(f"`{node.class_name}` with `{name}`", option=name)
        return support.lower

    def refusal(
        self, what: str, hint: str = _HINT, option: str | None = None
    ) -> Mistake:
        message = f"the {self.title} target has no {what}"
        return Mistake(message, hint=hint, option=option)


def placed(mistake: Mistake, node: Node) -> Diagnostic:
    """A refusal, at the option that it is about or else at the layer."""
    entry = node.entries.get(mistake.option or "")
    position = entry.position if entry else node.position
    return Diagnostic(position, mistake.message, mistake.hint)
