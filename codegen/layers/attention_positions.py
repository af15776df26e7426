"""How positions enter the scores of self-attention: the options, and their weights."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, as_dim
from codegen.layers.declaration import Option
from codegen.layers.kinds import BOOLEAN, POSITIVE, RATE, TENSOR, Keyword, ListOf
from codegen.layers.positions import BASE
from codegen.layers.rule import Rule

POSITION_OPTIONS = {
    "position": Option(
        Keyword("none", "relative", "clipped", "rotary", later=("learned", "buckets")),
        "How positions enter the scores.",
        "none",
    ),
    "max_distance": Option(POSITIVE, "Where `clipped` and `learned` clip.", 16),
    "position_biases": Option(
        BOOLEAN, "Whether `relative` and `learned` have their two biases.", True
    ),
    "position_dropout": Option(
        RATE,
        "The rate of dropout on `e` of `relative`, or on `position.weight` of "
        "`clipped` and `learned`. All rows share the mask.",
        0.0,
    ),
    "rotary_base": Option(BASE, "The base of `position: rotary`.", 10000.0),
    "rotary_dim": Option(
        POSITIVE, "How many of a head's first elements turn. Default: all.", None
    ),
    "rotary_factors": Option(
        ListOf(BASE),
        "For a longer context: by how much each pair turns more slowly.",
        None,
    ),
    "rotary_layout": Option(
        Keyword("halves", "interleaved"), "Which elements form a pair.", "halves"
    ),
    "table": Option(
        TENSOR,
        "For `position: buckets`: `[buckets, heads]`, usually a `variable` that "
        "several layers read.",
        None,
    ),
    "max_bucket_distance": Option(
        POSITIVE, "From here on, all distances are in the last bucket.", 128
    ),
}
_POSITIONS_OF_OPTION = {
    "max_distance": ("clipped", "learned"),
    "position_biases": ("relative", "learned"),
    "position_dropout": ("relative", "clipped", "learned"),
    "rotary_base": ("rotary",),
    "rotary_dim": ("rotary",),
    "rotary_factors": ("rotary",),
    "rotary_layout": ("rotary",),
    "table": ("buckets",),
    "max_bucket_distance": ("buckets",),
}


def settle_positions(rule: Rule, feature: Dim) -> None:
    options, position = rule.options, rule.options["position"]
    for option, owners in _POSITIONS_OF_OPTION.items():
        default = POSITION_OPTIONS[option].default
        is_set = option in rule.slots or options.get(option, default) != default
        if is_set and position not in owners:
            needed = " or ".join(f"`position: {owner}`" for owner in owners)
            raise Mistake(f"`{option}` needs {needed}", option=option)
    heads, head_dim = as_dim(options["heads"]), options["head_dim"]
    if position == "relative":
        rule.weight("position.weight", feature, heads * head_dim)
    elif position in ("clipped", "learned"):
        size = head_dim if position == "clipped" else heads * head_dim
        rule.weight("position.weight", as_dim(2 * options["max_distance"] + 1), size)
    elif position == "rotary":
        _settle_rotary(rule, head_dim.static_size)
    elif position == "buckets":
        _check_table(rule, heads)
    if position in _POSITIONS_OF_OPTION["position_biases"]:
        for name in ("content_bias", "position_bias") * options["position_biases"]:
            rule.weight(name, heads, head_dim)


def _settle_rotary(rule: Rule, head_size: int) -> None:
    size = rule.options["rotary_dim"]
    if size is not None and (size % 2 or size > head_size):
        message = f"`rotary_dim` must be even and at most {head_size}, a head's size"
        raise Mistake(message, option="rotary_dim")
    if size is None and head_size % 2:
        raise Mistake(
            f"`rotary` turns pairs of elements, but a head has {head_size}",
            hint="choose an even `head_dim`",
            option="position",
        )
    if size == head_size:
        rule.options["rotary_dim"] = None
    pairs, factors = (size or head_size) // 2, rule.options["rotary_factors"] or (1,)
    if len(factors) not in (1, pairs):
        message = f"`rotary_factors` needs one value, or one for each of {pairs} pairs"
        raise Mistake(message, option="rotary_factors")
    is_plain = set(factors) == {1}
    rule.options["rotary_factors"] = (
        None if is_plain else factors * (pairs // len(factors))
    )


def _check_table(rule: Rule, heads: Dim) -> None:
    if "table" not in rule.slots:
        raise Mistake(
            "`position: buckets` needs `table`",
            hint=f"name a layer such as `{{class: variable, shape: [32, {heads.size}]}}`",
            option="position",
        )
    table = rule.floats(rule.slots["table"])
    if UNKNOWN in table.dims:
        return
    sizes = [dim.size for dim in table.dims]
    if len(sizes) != 2 or None in sizes or sizes[1] != heads.size:
        message = f"`table` must be [buckets, {heads.size} heads], not {table}"
        raise Mistake(message, option="table")
    sides = 1 if rule.options["causal"] else 2
    exact = table.dims[0].static_size // sides // 2
    if not exact:
        raise Mistake(f"`table` needs at least {2 * sides} buckets", option="table")
    if rule.options["max_bucket_distance"] <= exact:
        raise Mistake(
            f"`max_bucket_distance` must be above {exact}, since the distances below "
            "that have a bucket each",
            option="max_bucket_distance",
        )
