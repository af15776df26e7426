"""The escape hatch: a layer that the user writes in Python."""

from __future__ import annotations

import keyword
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.facts import UNKNOWN_WEIGHTS
from codegen.layers.kinds import BOOLEAN, DTYPE, TEXT, Invocation, Kind, Word, describe
from codegen.layers.reshaping import name_dims
from codegen.layers.rule import Rule
from codegen.layers.sources import SHAPE
from codegen.layers.traits import AxisUse


class Keywords(Kind):
    """Constant keyword arguments, as pairs in the order of their names."""

    description = "a mapping of names to numbers, texts, booleans, `null` or lists"
    takes_text = True
    takes_mapping = True

    def convert(self, value: Any) -> tuple[tuple[str, Any], ...] | None:
        if not isinstance(value, Invocation) or value.function != "dict":
            raise Mistake(
                f"expected {self.description}, not {describe(value)}",
                hint="write `{name: value}`, or in a call `dict(name=value)`",
            )
        for name in value.keywords:
            if not _is_plain_name(name):
                message = f"`{name}` cannot be the name of a keyword argument"
                raise Mistake(message, hint="it must be a plain name, and no keyword")
        names = sorted(value.keywords)
        return tuple((n, self._constant(value.keywords[n])) for n in names) or None

    def _constant(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self._constant(item) for item in value]
        if isinstance(value, Invocation):
            raise Mistake(f"a keyword argument cannot be {describe(value)}")
        if isinstance(value, Dim):
            return value.static_size
        if isinstance(value, float):
            return value + 0.0  # the hash has no -0.0
        return value.text if isinstance(value, Word) else value


KEYWORDS = Keywords()
_SHARED_OPTIONS = {
    "shape": Option(SHAPE, "The result's dims. Default: the first input's.", None),
    "dtype": Option(DTYPE, "The result's dtype. Default: the first input's.", None),
    "lengths": Option(
        BOOLEAN,
        "Whether the lengths of its dynamic dims follow each tensor, as in "
        "`f(x, x_lens, y)`.",
        False,
    ),
    "kwargs": Option(
        KEYWORDS,
        "Constant keyword arguments: `{eps: 1e-5, mode: reflect}`, or in a call "
        "`dict(eps=1e-5)`. A param gives its value, a static dim its size, and "
        "any other word is text. So is whatever stands in quotes and is no "
        'expression over params or dims: `"007"`, `"mel-scale"`.',
        None,
    ),
}
_TRAITS = {
    "arity": None,
    "broadcasts": ("from",),
    "mixes_rows": True,
    "is_opaque": True,
    "axes": AxisUse(takes_any_rank=True),
}


@layer(
    "python",
    {
        "function": Option(TEXT, "The function, as `package.module:name`."),
        **_SHARED_OPTIONS,
        "version": Option(TEXT, "Change it whenever the function changes.", None),
    },
    **_TRAITS,
)
def python(rule: Rule) -> TensorType:
    """Calls a function with the tensors of `from`. Only the generated file imports it.

    The tensors and the result are laid out like outputs: batch, dynamic dims, static
    dims. Their padding is zero, and that of the result is ignored. In search, each
    hypothesis is a row of the batch. A result of another shape or dtype is an error.
    The hash holds `function`, `kwargs` and `version`, but not the function's body. So
    equal layers on equal inputs are one call; another `version` makes them two.
    """
    _check_name(rule, "function", "a function")
    return _result(rule)


@layer(
    "python_module",
    {
        "module": Option(TEXT, "Its class, as `package.module:Name`."),
        **_SHARED_OPTIONS,
        "version": Option(TEXT, "Change it whenever the class changes.", None),
    },
    **_TRAITS,
    has_weights=True,
    is_later=True,
)
def python_module(rule: Rule) -> TensorType:
    """A user's own `nn.Module` or `tf.Module`, with its weights under the layer's path.

    It is made with `kwargs`, and called as the function of a `python` layer is.
    [Fine-tuning](fine-tuning.md#a-module-of-your-own) has the rules.
    """
    _check_name(rule, "module", "a class")
    rule.weights.append(UNKNOWN_WEIGHTS)
    return _result(rule)


def _result(rule: Rule) -> TensorType:
    if kwargs := rule.options["kwargs"]:
        rule.hashed["kwargs"] = tuple((name, _typed(value)) for name, value in kwargs)
    first, shape = rule.inputs[0], rule.options["shape"]
    dims = name_dims(rule, "shape", first.dims if shape is None else shape)
    rule.options["dtype"] = rule.options["dtype"] or first.dtype
    result = TensorType(dims, rule.options["dtype"])
    has_rows = result.dynamic_dims or any(x.batch for x in rule.inputs)
    if has_rows and result.batch is None:
        raise Mistake(
            f"the result {result} needs the batch dim, to keep the rows apart",
            hint="list `batch` in `shape`",
            option="shape",
        )
    return result


def _typed(value: Any) -> tuple[str, Any]:
    """Elsewhere `1` and `1.0` hash alike, but a function can tell them apart."""
    if isinstance(value, list):
        return "list", tuple(map(_typed, value))
    return type(value).__name__, value


def _is_plain_name(word: str) -> bool:
    is_name = word.isascii() and word.isidentifier() and not keyword.iskeyword(word)
    # Inside a class, Python would mangle a name with two leading underscores.
    return is_name and not word.startswith("__")


def _check_name(rule: Rule, option: str, kind: str) -> None:
    """The name goes into the generated file as it is, so it must be nothing more."""
    function = rule.options[option]
    module, _, name = function.partition(":")
    for word in (*module.split("."), *name.split(".")):
        if not _is_plain_name(word):
            raise Mistake(
                f"expected {kind} as `package.module:name`, not {function!r}",
                hint="each part is a plain name: no keyword, call or leading `__`",
                option=option,
            )
