"""How weights get their first values."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from codegen.diagnostics import Mistake, did_you_mean, quoted_list
from codegen.dims.tensor_type import FLOAT, LARGEST_FLOAT
from codegen.layers.declaration import REQUIRED, Option
from codegen.layers.facts import Facts
from codegen.layers.kinds import NON_NEGATIVE, REAL, Invocation, Keyword, Kind, Word
from codegen.layers.traits import Options


class Initializer(NamedTuple):
    name: str
    options: tuple[tuple[str, Any], ...] = ()  # those that differ from their defaults


_NORMAL = {
    "mean": Option(REAL, "The mean.", 0.0),
    "stddev": Option(NON_NEGATIVE, "The standard deviation.", 1.0),
}
INITIALIZERS: dict[str, dict[str, Option]] = {
    "zeros": {},
    "ones": {},
    "constant": {"value": Option(REAL, "The value of every element.")},
    "normal": _NORMAL,
    "truncated_normal": _NORMAL,
    "uniform": {
        "min": Option(REAL, "The lower bound.", -0.05),
        "max": Option(REAL, "The upper bound.", 0.05),
    },
    "orthogonal": {"gain": Option(REAL, "A factor on the matrix.", 1.0)},
    "variance_scaling": {
        "scale": Option(NON_NEGATIVE, "The variance is `scale` over the fan.", 1.0),
        "mode": Option(Keyword("fan_in", "fan_out", "fan_avg"), "The fan.", "fan_in"),
        "distribution": Option(
            Keyword("truncated_normal", "normal", "uniform"),
            "The distribution.",
            "truncated_normal",
        ),
    },
}
# Names for `variance_scaling` with these options.
SHORTHANDS: dict[str, dict[str, Any]] = {
    "glorot_uniform": {"mode": "fan_avg", "distribution": "uniform"},
    "glorot_normal": {"mode": "fan_avg"},
    "he_uniform": {"scale": 2.0, "distribution": "uniform"},
    "he_normal": {"scale": 2.0},
    "lecun_uniform": {"distribution": "uniform"},
    "lecun_normal": {},
}


def check_first_value(number: float, option: str | None = None) -> None:
    if abs(number) > LARGEST_FLOAT:
        raise Mistake(f"{FLOAT} cannot hold the value {number}", option=option)


class InitializerKind(Kind):
    description = "an initialiser, such as `he_normal` or `normal(stddev=0.02)`"
    keywords = (*INITIALIZERS, *SHORTHANDS)

    def convert(self, value: Any) -> Initializer:
        if isinstance(value, int | float) and not isinstance(value, bool):
            value = Invocation("constant", {"value": value})
        elif isinstance(value, Word) and "(" in value.text:
            raise value.mistake
        elif isinstance(value, Word | str):
            value = Invocation(value if isinstance(value, str) else value.text, {})
        if not isinstance(value, Invocation):
            raise self.refuse(value)
        name, given = value.function, value.keywords
        if name not in self.keywords:
            hint = did_you_mean(name, self.keywords)
            hint = hint or f"there are {quoted_list(self.keywords)}"
            raise Mistake(f"unknown initialiser `{name}`", hint=hint)
        options = INITIALIZERS.get(name, {})
        for key in given.keys() - options.keys():
            hint = did_you_mean(key, options)
            raise Mistake(f"the initialiser `{name}` has no option `{key}`", hint=hint)
        if name in SHORTHANDS:
            return self.convert(Invocation("variance_scaling", SHORTHANDS[name]))
        for key, option in options.items():
            if option.default is REQUIRED and key not in given:
                raise Mistake(f"the initialiser `{name}` needs `{key}`")
        values = {key: options[key].kind.convert(given[key]) for key in sorted(given)}
        for number in values.values():
            if isinstance(number, float):
                check_first_value(number)
        if name == "constant" and values["value"] in (0, 1):
            return ONES if values["value"] else ZEROS
        changed = [
            item for item in values.items() if item[1] != options[item[0]].default
        ]
        return Initializer(name, tuple(changed))


INITIALIZER = InitializerKind()
ZEROS = Initializer("zeros")
ONES = Initializer("ones")
GLOROT_UNIFORM = INITIALIZER.convert("glorot_uniform")

WEIGHT_INIT = Option(INITIALIZER, "The first values of `weight`.", GLOROT_UNIFORM)
BIAS_INIT = Option(INITIALIZER, "The first values of `bias`.", ZEROS)


class FanUniform(Initializer):
    """`uniform` within `1 / sqrt(fan)` of zero. Only the generated code tells them apart."""

    @classmethod
    def of(cls, fan: int) -> FanUniform:
        return cls("uniform", (("max", fan**-0.5), ("min", -(fan**-0.5))))

    @property
    def fan(self) -> int:
        return round(float(dict(self.options)["max"]) ** -2)


# The same, for the weight's own fan-in.
FAN_IN_UNIFORM = INITIALIZER.convert(
    Invocation("variance_scaling", {"scale": 1 / 3, "distribution": "uniform"})
)


def like_torch_linear(facts: Facts) -> Options:
    bias = FanUniform.of(math.prod(facts.weights[0].shape[:-1]))
    return {"weight_init": FAN_IN_UNIFORM, "bias_init": bias}


def like_torch_transposed(facts: Facts) -> Options:
    *window, _, out = facts.weights[0].shape
    first = FanUniform.of(math.prod(window) * out)
    return {"weight_init": first, "bias_init": first}


def like_torch_recurrent(facts: Facts) -> Options:
    cell = facts.options.get("cell_dim") or facts.options["out_dim"]
    first = FanUniform.of(cell.static_size)
    return {"weight_init": first, "recurrent_init": first, "bias_init": first}


def like_torch_embedding(facts: Facts) -> Options:
    return {"weight_init": Initializer("normal")}


def like_torch_attention(facts: Facts) -> Options:
    return {"weight_init": FAN_IN_UNIFORM}
