"""Which classes hold networks, and where a class or one of its keys may stand."""

from __future__ import annotations

from codegen.diagnostics import Mistake, quoted_list
from codegen.ir.nodes import Scope
from codegen.layers import LayerClass
from codegen.spec.syntax import LayerSpec

# The networks that a class holds.
NETWORKS = {
    "subnetwork": ("network",),
    "rec": ("network",),
    "if": ("then",),
    "if_else": ("then", "else"),
    "cond": ("then", "else"),
}
_UNIT_HINT = (
    "a loop's layers go under `network`, not `unit`; "
    "`lstm` and `gru` are classes of their own"
)


def check_placement(scope: Scope, layer: LayerSpec, op: LayerClass | None) -> None:
    """Checks the keys of a layer that only some classes, or some places, allow."""
    wanted = NETWORKS.get(op.name, ()) if op else ()
    for key, network in layer.networks.items():
        if key not in wanted:
            hint = "use `class: if_else`, or `default`" if wanted == ("then",) else None
            message = f"`{layer.class_name}` has no `{key}`"
            raise Mistake(message, hint=hint, position=network.position)
    missing = [key for key in wanted if key not in layer.networks]
    if missing:
        hint = _UNIT_HINT if "unit" in layer.options else None
        raise Mistake(f"`{layer.class_name}` needs {quoted_list(missing)}", hint=hint)
    for key in ("initial", "shape"):
        is_own = op is not None and key in op.options
        if (
            key in layer.options
            and not is_own
            and not (scope.region and scope.region.loop)
        ):
            raise Mistake(
                f"`{key}` describes a state for `prev:`, but this layer is in no loop",
                position=layer.options[key].position,
            )
    is_loss = op is not None and op.family == "losses"
    if is_loss and scope.kind != "losses":
        message = f"`{layer.class_name}` is a loss, so it belongs under `losses`"
        raise Mistake(message, position=layer.class_position)
    if not is_loss and scope.kind == "losses":
        is_expression = layer.class_name == "eval"
        raise Mistake(
            f"{'an expression' if is_expression else f'`{layer.class_name}`'} is no loss",
            hint="`{class: loss, from: EXPR}` makes any expression one",
            position=layer.class_position,
        )
