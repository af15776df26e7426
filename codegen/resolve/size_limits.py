"""Refuses a network that is sure to pass a limit, before any of it is written out.

The counts are lower bounds, since a module's params are not known yet. What slips
through meets the same limits while it is written out, which only takes longer.
"""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.ir.nodes import Scope
from codegen.ir.report import Report
from codegen.resolve.options import common_option
from codegen.spec import limits
from codegen.spec.syntax import Constant, LayerSpec, NetworkSpec, Operation, Spec

# Layers, and operations with their operands.
_Counts = tuple[int, int]


def check_expansion(spec: Spec, root: Scope, report: Report) -> None:
    counter, layers, operations = _Counter(spec, root), 0, 0
    for layer in spec.network.layers.values():
        more_layers, more_operations = counter.layer(layer, depth=0, in_module=False)
        layers, operations = layers + more_layers, operations + more_operations
        if counter.found_cycle:  # resolving reports that, with its path
            return
        if layers > limits.MAX_LAYERS:
            report.stop(too_many_layers(), layer.position)
        if operations > limits.MAX_OPERATIONS:
            report.stop(too_many_operations(), layer.position)


def too_many_layers() -> Mistake:
    return Mistake(
        f"the network is past the limit of {limits.MAX_LAYERS:,} layers in all"
    )


def too_many_operations() -> Mistake:
    return Mistake(
        f"the network is past the limit of {limits.MAX_OPERATIONS:,} "
        "operations and operands"
    )


class _Counter:
    def __init__(self, spec: Spec, root: Scope) -> None:
        self._spec, self._root = spec, root
        self._modules: dict[str, _Counts | None] = {}  # None while it is being counted
        self.found_cycle = False

    def layer(self, layer: LayerSpec, depth: int, in_module: bool) -> _Counts:
        if depth >= limits.MAX_SCOPE_DEPTH:
            return 0, 0
        layers, operations = 1, _operations(layer)
        if layer.class_name and layer.class_name in self._spec.modules:
            inner = [self._module(layer.class_name, depth + 1)]
        else:
            networks = layer.networks.values()
            inner = [self._network(n, depth + 1, in_module) for n in networks]
        for more_layers, more_operations in inner:
            layers, operations = layers + more_layers, operations + more_operations
        count = self._repeats(layer, in_module) if "repeat" in layer.options else 1
        return count * layers, count * operations

    def _network(self, network: NetworkSpec, depth: int, in_module: bool) -> _Counts:
        counts = [self.layer(x, depth, in_module) for x in network.layers.values()]
        return sum(n for n, _ in counts), sum(n for _, n in counts)

    def _module(self, name: str, depth: int) -> _Counts:
        if name not in self._modules:
            self._modules[name] = None
            network = self._spec.modules[name].network
            self._modules[name] = self._network(network, depth, in_module=True)
        self.found_cycle |= self._modules[name] is None
        return self._modules[name] or (0, 0)

    def _repeats(self, layer: LayerSpec, in_module: bool) -> int:
        """One for a count that is unknown, and none for one that will be refused."""
        if in_module and not isinstance(layer.options["repeat"].value, Constant):
            return 1
        try:
            count: int = common_option(layer, "repeat", self._root) or 1
        except Mistake:
            return 0
        return count if count <= limits.MAX_REPEAT else 0


def _operations(layer: LayerSpec) -> int:
    """The operators of an expression, and their operands."""
    pending = [layer.options["expr"].value] if "expr" in layer.options else []
    count = 0
    while pending and layer.class_name == "eval":
        if isinstance(expr := pending.pop(), Operation):
            count += 1 + len(expr.operands)
            pending += expr.operands
    return count
