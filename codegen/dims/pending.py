"""Numbers that an earlier job has yet to compute."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_STAND_IN = 2**20


def _symbolic(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Pending, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        return Pending.of(name, *((other, self) if reflected else (self, other)))

    return method


def recording(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A function on numbers, which on a placeholder gives another placeholder."""

    def record(*operands: float) -> Any:
        if any(isinstance(operand, Pending) for operand in operands):
            return Pending.of(name, *operands)
        return function(*operands)

    return record


class Pending(int):
    """A placeholder. Arithmetic on it is recorded, so the hash sees all of that.

    Checks see a large size that any number divides, and are made again at run time.
    """

    text: str

    def __new__(cls, text: str) -> Pending:
        placeholder = super().__new__(cls, _STAND_IN)
        placeholder.text = text
        return placeholder

    @classmethod
    def of(cls, function: str, *operands: float) -> Pending:
        texts = [
            repr(int(x) if isinstance(x, float) and x.is_integer() else x)
            for x in operands
        ]
        return cls(f"{function}({', '.join(texts)})")

    def __repr__(self) -> str:
        return self.text

    def __format__(self, spec: str) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pending) and other.text == self.text

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __bool__(self) -> bool:
        return not self.text.startswith("modulo(")

    def __neg__(self) -> Pending:
        return Pending.of("negative", self)

    __add__, __radd__ = _symbolic("add"), _symbolic("add", True)
    __sub__, __rsub__ = _symbolic("subtract"), _symbolic("subtract", True)
    __mul__, __rmul__ = _symbolic("multiply"), _symbolic("multiply", True)
    __mod__, __rmod__ = _symbolic("modulo"), _symbolic("modulo", True)
    __floordiv__ = _symbolic("floor_divide")
    __rfloordiv__ = _symbolic("floor_divide", True)
    __truediv__, __rtruediv__ = _symbolic("divide"), _symbolic("divide", True)
