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
        # The second run draws the same random numbers, and leaves no trace. Nothing orders
        # these steps by itself if the tape stands outside a `tf.function`.
        with tf.control_dependencies(floats):
            after = [tf.identity(state) for state in states]
        with tf.control_dependencies([*after, *before]):
            rewound = assign_all(states, before)
        with tf.control_dependencies(rewound):
            result = apply(iter(floats))
        with tf.control_dependencies([*filter(tf.is_tensor, tf.nest.flatten(result))]):
            restored = assign_all(states, after)

        @tf.custom_gradient
        def once_restored(y: tf.Tensor) -> tuple:
            def gradient(d_y: tf.Tensor) -> tf.Tensor:
                with tf.control_dependencies(restored):
                    return tf.identity(d_y)

            return y, gradient

        return tf.nest.map_structure(
            lambda y: once_restored(y) if is_float_tensor(y) else y, result
        )

    floats = list(filter(is_float_tensor, given))
    return tf.recompute_grad(run)(*floats) if floats else function(*arguments)


def assign_all(states: list[tf.Variable], values: list[tf.Tensor]) -> list[tf.Tensor]:
    pairs = zip(states, values, strict=True)
    return [tf.identity(state.assign(value)) for state, value in pairs]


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
