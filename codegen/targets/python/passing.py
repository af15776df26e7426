"""Makes parameters of some variables that an inner function reads from outside.

They keep their names, so the function's body reads the same. Which they are is known
only once repeats are folded, since a list then stands for many.
"""

from __future__ import annotations

from codegen.targets.python.code import Code, Statement, Variable, items

# In the head of a `def`, those parameters. In a statement that uses the function, a list
# of their values.
PASSED = "\x10"


def fill_passed(code: Code, statements: list[Statement]) -> None:
    passed: dict[Variable, list[Variable]] = {}
    for statement in statements:
        if PASSED not in statement.text:
            continue
        used = list(dict.fromkeys(code.uses(statement)))
        if statement.body is None:
            text = items(next(passed[v] for v in used if v in passed))
        else:
            passed[statement.targets[0]] = own = [v for v in used if v.is_passed]
            text = "".join(f", {variable}: {variable.annotation}" for variable in own)
        statement.text = statement.text.replace(PASSED, text)
