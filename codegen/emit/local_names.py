"""Names the variables of one function, after the layers that they hold."""

from __future__ import annotations

from codegen.emit.repeats import Collect, ForInstances
from codegen.ir.nodes import Path
from codegen.lowering.references import Variable
from codegen.lowering.statements import (
    Define,
    ForSteps,
    Function,
    Statement,
    is_part,
    walk,
)
from codegen.pycode.names import Globals, Names


def name_variables(
    function: Function, statements: list[Statement], taken: Globals
) -> dict[Variable, str]:
    """No name hides a global."""
    owner, names = function.scope, Names(taken.reserved, taken)
    everything = list(walk(statements))
    own = [(v, s) for s in everything for v in (*s.binds, *s.targets)]
    bound = {variable for statement in everything for variable in statement.binds}
    named: dict[Variable, str] = {}
    for variable in (*function.parameters, *(variable for variable, _ in own)):
        # An input's name is fixed only where the caller passes it.
        is_free = owner.parent is not None or variable in bound
        if variable.fixed in taken.parameters and is_free:
            variable.paths = variable.paths or [(variable.fixed,)]
        elif variable.fixed:
            named[variable] = names.claim(variable.fixed)
    for variable in function.parameters:
        if variable not in named:
            argument = variable.arguments.get(owner)
            given = [argument[1]] if argument else wishes(variable, owner.path)
            named[variable] = names.take(*given)
    homes = _homes(everything)
    of_repeats: dict[tuple[str, str], str] = {}
    for variable, statement in sorted(own, key=_is_secondary):
        usual = wishes(variable, owner.path)
        if (
            isinstance(statement, ForInstances | Collect)
            and variable in statement.binds
        ):
            role = (variable.paths[0][0], variable.paths[-1][-1])
            of_repeats[role] = of_repeats.get(role) or names.take(*usual)
            named[variable] = of_repeats[role]
        elif variable not in named:
            short = wishes(variable, homes[variable])[:1] if variable in homes else []
            named[variable] = names.take(*short, *usual)
    return named


def wishes(variable: Variable, home: Path) -> list[str]:
    """Names from its paths as seen from `home`, the best first."""
    candidates = []
    for path in variable.paths:
        shared = 0
        while shared < min(len(home), len(path) - 1) and path[shared] == home[shared]:
            shared += 1
        short = path[shared:]
        while len(short) > 1 and short[-1] == "output":
            short = short[:-1]
        candidates.append((shared < len(home), len(short), "_".join(short)))
    candidates.sort(key=lambda candidate: candidate[:2])
    return [name for _, _, name in candidates]


def _homes(statements: list[Statement]) -> dict[Variable, Path]:
    """For a variable in a step or a branch: the innermost of those."""
    return {
        target: statement.origin.path
        for statement in statements
        if isinstance(statement, Define | ForSteps)
        for inner in walk(statement.bodies[0])
        for target in inner.targets
    }


def _is_secondary(definition: tuple[Variable, Statement]) -> bool:
    """Layers get their names first, and then the parts and the helpers."""
    variable, statement = definition
    return variable.dims is None or is_part(statement)
