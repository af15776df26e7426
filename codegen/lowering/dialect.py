"""All that the shared stages need to know of a framework."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from codegen.lowering.context import CondTest
from codegen.lowering.op import Lowerer
from codegen.lowering.references import Setting
from codegen.lowering.statements import Condition, Loop, Statement, walk
from codegen.lowering.table import Table
from codegen.pycode.build import tree
from codegen.pycode.names import BUILTINS
from codegen.pycode.tree import Call, Expression, Name

# Another name, or a function from the arguments of a call to the code for that call.
Spelling = str | Callable[..., object]


def in_module(module: str, names: str) -> dict[str, Spelling]:
    """For the neutral names that a framework's module has as they are."""
    return {name: f"{module}.{name}" for name in names.split()}


@dataclass(frozen=True)
class ModuleTree:
    """How attributes follow the weights' paths.

    Attributes:
        key_of: What a name in a path is called in a checkpoint.
        container: The class that holds the layers of a loop or a branch.
        sequence: The class that holds the instances of a `repeat`.
    """

    key_of: Callable[[str], str]
    container: str
    sequence: str


@dataclass(frozen=True)
class Dialect:
    """A framework with Python classes.

    Attributes:
        name: The target's name, which is also its folder in `templates/`.
        spellings: For the neutral names that are not building blocks.
        may_run_both_sides: Finds each `cond` that the framework cannot compile as a
            branch. No row then counts in the side that is not chosen.
        aliases: The names under which the file imports the framework, with its modules.
        attributes: What every generated class has already.
        most_axes: The highest rank that all of its kernels take.
        hooks: The methods of building blocks that the framework calls by itself.
        main_method: What the method is called that a call of an instance runs.
        mode: What says whether an instance trains. Without it, methods take `training`.
        helpers: The attributes that spellings read, as `self.NAME`, each with the code
            that makes it. A class gets those that its methods use.
        module_tree: For a framework whose checkpoints go by the attributes' names.
        quotes_types: Whether a building block in a signature needs quotes, since it is
            defined later.
        keeps_masks: Whether a seed gives the same dropout masks in every release.
    """

    name: str
    lowerers: Table[Lowerer]
    spellings: Mapping[str, Spelling]
    write_loop: Callable[[Loop], list[Statement]]
    write_condition: Callable[[Condition], list[Statement]]
    may_run_both_sides: CondTest
    aliases: Mapping[str, str]
    attributes: frozenset[str]
    most_axes: int
    hooks: frozenset[str] = frozenset()
    main_method: str = "__call__"
    mode: Expression | None = None
    helpers: Mapping[str, Expression] = field(default_factory=dict)
    module_tree: ModuleTree | None = None
    quotes_types: bool = False
    keeps_masks: bool = False

    def annotation(self, code: Expression) -> Expression:
        """A type, as it stands in a signature."""
        code = self.spell(code)
        return code.mapped(self._quoted) if self.quotes_types else code

    def _quoted(self, node: Expression) -> Expression:
        if not isinstance(node, Name) or "." in node.dotted:
            return node
        is_known = node.dotted in BUILTINS or node.dotted in self.aliases
        return node if is_known else tree(node.dotted)

    def spell(self, code: Expression) -> Expression:
        return code.mapped(self._spelled)

    def spell_statements(self, statements: list[Statement]) -> None:
        for statement in walk(statements):
            statement.value = self.spell(statement.value)
            if isinstance(statement, Loop):
                statement.returns = self.spell(statement.returns)
                statement.dtypes = statement.dtypes and self.spell(statement.dtypes)

    def _spelled(self, node: Expression) -> Expression:
        if isinstance(node, Name):
            spelling = self.spellings.get(node.dotted)
            return Name(spelling) if isinstance(spelling, str) else node
        if isinstance(node, Setting) and isinstance(node.value, Name):
            return Setting(self._spelled(node.value), node.hint)
        if isinstance(node, Call) and isinstance(node.function, Name):
            spelling = self.spellings.get(node.function.dotted)
            if callable(spelling):
                return tree(spelling(*node.arguments, **node.keywords))
        return node
