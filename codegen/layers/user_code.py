"""The escape hatch: a layer that the user writes in Python."""

from __future__ import annotations

import keyword

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import BOOLEAN, DTYPE, TEXT
from codegen.layers.reshaping import name_dims
from codegen.layers.rule import Rule
from codegen.layers.sources import SHAPE


@layer(
    "python",
    {
        "function": Option(TEXT, "The function, as `package.module:name`."),
        "shape": Option(SHAPE, "The result's dims. Default: the first input's.", None),
        "dtype": Option(DTYPE, "The result's dtype. Default: the first input's.", None),
        "lengths": Option(
            BOOLEAN,
            "Whether the lengths of its dynamic dims follow each tensor, as in "
            "`f(x, x_lens, y)`.",
            False,
        ),
        "version": Option(TEXT, "Change it whenever the function changes.", None),
    },
    arity=None,
    broadcasts=("from",),
    mixes_rows=True,
)
def python(rule: Rule) -> TensorType:
    """Calls a function with the tensors of `from`. Only the generated file imports it.

    The tensors and the result are laid out like outputs: batch, dynamic dims, static
    dims. Their padding is zero, and that of the result is ignored. In search, each
    hypothesis is a row of the batch. A result of another shape or dtype is an error.
    The hash holds `function` and `version`, but not the function's body.
    """
    _check_name(rule.options["function"])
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


def _check_name(function: str) -> None:
    """The name goes into the generated file as it is, so it must be nothing more."""
    module, _, name = function.partition(":")
    for word in (*module.split("."), *name.split(".")):
        is_plain = word.isascii() and word.isidentifier()
        # Inside a class, Python would mangle a name with two leading underscores.
        if not is_plain or keyword.iskeyword(word) or word.startswith("__"):
            raise Mistake(
                f"expected a function as `package.module:name`, not {function!r}",
                hint="each part is a plain name: no keyword, call or leading `__`",
                option="function",
            )
