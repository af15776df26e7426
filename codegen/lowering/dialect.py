"""All that the shared stages need to know of a framework."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from codegen.lowering.op import Lowerer
from codegen.lowering.references import Setting
from codegen.lowering.statements import Condition, Loop, Statement, walk
from codegen.lowering.table import Table
from codegen.pycode.build import tree
from codegen.pycode.tree import Call, Expression, Name

# Another name, or a function from the arguments of a call to the code for that call.
Spelling = str | Callable[..., object]


@dataclass(frozen=True)
class Dialect:
    """A framework with Python classes.

    Attributes:
        name: The target's name, which is also its folder in `templates/`.
        spellings: For the neutral names that are not building blocks.
        aliases: The names under which the file imports the framework, with its modules.
        attributes: What every generated class has already.
        most_axes: The highest rank that all of its kernels take.
        hooks: The methods of building blocks that the framework calls by itself.
        module_list: What wraps the list of a `repeat`'s instances, for a framework
            that would not find the weights in a plain list.
    """

    name: str
    lowerers: Table[Lowerer]
    spellings: Mapping[str, Spelling]
    write_loop: Callable[[Loop], list[Statement]]
    write_condition: Callable[[Condition], list[Statement]]
    aliases: Mapping[str, str]
    attributes: frozenset[str]
    most_axes: int
    hooks: frozenset[str] = frozenset()
    module_list: str = ""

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
