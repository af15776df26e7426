"""Trading time for memory."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.shared.blocks.replacing import TURNS, replacing


def recompute(function: typing.Callable, *arguments: typing.Any) -> typing.Any:
    """Calls a module or its method. Gradients run it again, so it keeps no values."""
    if is_in_cond():  # whose gradient cannot read a variable
        return function(*arguments)
    module: tf.Module = getattr(function, "__self__", function)
    attributes = [
        (layer, name, value)
        for layer in (module, *module.submodules)
        for name, value in vars(layer).items()
    ]
    # Changed weights are tensors, and get their gradients only as arguments.
    changed = [attribute for attribute in attributes if is_float_tensor(attribute[2])]
    given = [*(value for _, _, value in changed), *tf.nest.flatten(arguments)]
    states = changing_variables(value for _, _, value in attributes)
    before = [tf.identity(state) for state in states]
    has_run = False

    def apply(floats: typing.Iterator[tf.Tensor]) -> typing.Any:
        values = (next(floats) if is_float_tensor(x) else x for x in given)
        weights = [(layer, name, next(values)) for layer, name, _ in changed]
        with TURNS.lock(), replacing(weights):
            return function(*tf.nest.pack_sequence_as(arguments, list(values)))

    def run(*floats: tf.Tensor) -> typing.Any:
        nonlocal has_run
        if not has_run:
            has_run = True
            return apply(iter(floats))
        # The second run draws the same random numbers, and leaves no trace.
        after = [tf.identity(state) for state in states]
        for state, value in zip(states, before, strict=True):
            state.assign(value)
        result = apply(iter(floats))
        for state, value in zip(states, after, strict=True):
            state.assign(value)
        return result

    floats = list(filter(is_float_tensor, given))
    return tf.recompute_grad(run)(*floats) if floats else function(*arguments)


def is_in_cond() -> bool:
    from tensorflow.python.ops.control_flow_v2_func_graphs import CondBranchFuncGraph

    graph = tf.compat.v1.get_default_graph()
    while graph is not None and not isinstance(graph, CondBranchFuncGraph):
        graph = getattr(graph, "outer_graph", None)
    return graph is not None


def is_float_tensor(x: typing.Any) -> bool:
    return isinstance(x, tf.Tensor) and x.dtype.is_floating


def changing_variables(values: typing.Iterable[object]) -> list[tf.Variable]:
    """The states of the random streams among `values`, and the statistics."""
    found = []
    for value in values:
        if isinstance(value, tf.random.Generator):
            found.append(value.state)
        elif isinstance(value, tf.Variable):
            if value.synchronization == tf.VariableSynchronization.ON_READ:
                found.append(value)
    return found
