"""How sizes and other values are written: as constants, or as a class's arguments."""

from __future__ import annotations

from collections.abc import Hashable

from codegen.dims import Dim
from codegen.dims.dim import identifier
from codegen.dims.formula import Atom as DimAtom
from codegen.dims.formula import to_text
from codegen.dims.rounding import READABLE_ROUNDINGS, count_roundings
from codegen.emit.grouping import class_of
from codegen.emit.holes import Hole
from codegen.ir.lazy import force
from codegen.ir.nodes import Graph, Scope
from codegen.layers.facts import MadeDim
from codegen.lowering.arithmetic import formula_code
from codegen.lowering.references import Setting
from codegen.pycode.build import tree
from codegen.pycode.names import Names
from codegen.pycode.tree import Atom, Expression, Name

Shape = tuple[tuple[str, ...], ...]  # each dim's names, the most exact first


class Sizes:
    """Names static dims. `constants` defines the module-level ones that were used."""

    def __init__(self, graph: Graph, names: Names) -> None:
        self.constants: dict[str, Expression] = {}
        self._names = names
        self._shapes: dict[Hashable, Shape] = {}
        self._constant_names: dict[tuple[str, Dim], str] = {}
        self._declared = {
            dim.path: dim for dim in graph.root.environment.declared_dims()
        }
        # The class in which a dim has a name of its own.
        self._homes: dict[str, Scope] = {}
        for scope in graph.scopes:
            for name in scope.module.dims if scope.module else ():
                self._homes[f"{scope.name}.{name}"] = scope
        for node in graph.nodes:
            for made in (
                node.facts.made if node.settled and node.scope.kind != "repeat" else ()
            ):
                if _deserves_name(made):
                    self._homes[made.dim.path] = class_of(node.scope)

    def write(
        self, setting: Setting, owner: Scope, own_dims: dict[str, Hole] | None
    ) -> Expression:
        """A value in a method of `owner`, or with `own_dims`, in its constructor."""
        value, is_root = setting.value, owner.parent is None
        if not isinstance(value, Dim):
            code = tree(value)
            return code if is_root else Hole(setting.hint, _annotation(value), code)
        is_own = self._homes.get(value.path) is owner
        is_constant = value.path in self._declared or (is_own and is_root)
        code = self._constant(value) if is_constant else self._formula(value)
        if is_root:
            return code
        if not is_own or own_dims is None:
            return Hole(setting.hint or _argument_name(value, owner), "int", code)
        name = identifier(value.path[len(owner.name) + 1 :])
        definition = Hole(setting.hint or name, "int", code)
        is_defined = own_dims.setdefault(name, definition).value == code
        is_legal = name.isascii() and name[0] != "_"
        return Atom(name) if is_defined and is_legal else definition

    def _constant(self, dim: Dim) -> Expression:
        key = (dim.path, dim)
        if key not in self._constant_names:
            name = self._constant_names[key] = self._names.take(dim.identifier.upper())
            is_number = dim.expression == dim.path
            self.constants[name] = tree(dim.size) if is_number else self._formula(dim)
        return Name(self._constant_names[key])

    def _formula(self, dim: Dim) -> Expression:
        def leaf(atom: DimAtom) -> Expression:
            declared = self._declared.get(atom[1])
            return self._constant(declared) if declared else tree(atom[2])

        is_readable = count_roundings(dim.formula) <= READABLE_ROUNDINGS
        return formula_code(dim.formula, leaf) if is_readable else tree(dim.size)

    def shape(self, dims: tuple[Dim, ...] | None, owner: Scope) -> Shape | None:
        """The dims for a comment in a method of `owner`."""
        if dims is None:
            return None
        key = (owner, tuple((dim, dim.path) for dim in dims))
        if key not in self._shapes:
            self._shapes[key] = tuple(self._shown(dim, owner) for dim in dims)
        return self._shapes[key]

    def _shown(self, dim: Dim, owner: Scope) -> tuple[str, ...]:
        """A dim in a comment, then vaguer names, for when instances differ in it."""
        prefix = owner.name + "." if owner.path else ""
        is_named = dim.path in self._declared or self._homes.get(dim.path) is owner
        if dim.is_static and not is_named:
            text = to_text(dim.formula, lambda atom: atom[1].removeprefix(prefix))
        elif dim.is_dynamic and not dim.path.startswith(prefix):
            text = _outer_name(dim, owner)
        else:
            text = str(dim).removeprefix(prefix)
        if dim.is_static and owner.parent is not None:
            return text, *_static_roles(dim, owner)
        return text, "time" if dim.is_dynamic else dim.kind


def _annotation(value: object) -> str:
    if isinstance(value, Name):
        return "typing.Callable"
    return "None" if value is None else type(value).__name__


def _static_roles(dim: Dim, owner: Scope) -> tuple[str, str]:
    """Of an input's static dims, only the feature dim is named after that input."""
    role = _argument_name(dim, owner).removesuffix("_dim")
    given = [node.type.layout for node in owner.arguments.values()]
    if any(dim in dims for dims in given) and (dim,) not in (d[-1:] for d in given):
        return dim.path.rpartition(".")[2] or "axis", "axis"
    if role == "feature" and dim.path.startswith(owner.name + "."):
        return dim.path.removeprefix(owner.name + "."), role
    return role, role


def _outer_name(dim: Dim, owner: Scope) -> str:
    """A module knows `subsample.conv1.time` as `time`, unless it gets two such dims."""
    short = dim.path.rpartition(".")[2]
    given = {d for node in owner.arguments.values() for d in node.type.dynamic_dims}
    namesakes = [other for other in given if other.path.rpartition(".")[2] == short]
    return short if namesakes == [dim] else dim.path


def _deserves_name(made: MadeDim) -> bool:
    """Whether a dim reads better by its name than by its arithmetic."""
    is_rounded = (
        made.dim.is_static
        and "//" in made.dim.expression
        and made.dim.formula[0][1] == 1
    )
    return made.dim.size != 1 and (made.chosen or is_rounded)


def _argument_name(dim: Dim, owner: Scope) -> str:
    for place, (name, node) in enumerate(owner.arguments.items()):
        if dim in node.type.dims or dim == node.type.sparse:
            return f"{name}_dim" if place else "in_dim"
    for name in owner.environment.params if owner.module else ():
        if force(owner.environment.get(name)) == dim:
            return name if name.endswith("_dim") else f"{name}_dim"
    return "feature_dim"
