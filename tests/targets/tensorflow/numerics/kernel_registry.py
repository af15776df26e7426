"""Which operations of a traced model a GPU would hand to the host, by the registry."""

import functools

from tensorflow.python.framework import func_graph, kernels

# These only hold other graphs, or are gone before a graph runs.
_STRUCTURE = (
    *("While", "StatelessWhile", "If", "StatelessIf", "Placeholder", "Const"),
    *("PartitionedCall", "StatefulPartitionedCall", "IdentityN", "FakeParam"),
)


@functools.cache
def gpu_kernels(op_type):
    found = kernels.get_registered_kernels_for_op(op_type).kernel
    return [kernel for kernel in found if kernel.device_type in ("GPU", "DEFAULT")]


def host_tensors(function):
    """Each tensor that a concrete function reads or writes on the host, with the op's type."""
    return [
        (op.type, tensor)
        for op in _operations(function.graph)
        if op.type not in _STRUCTURE
        for tensor in _on_the_host(op)
    ]


def floats_on_the_host(function):
    """But for scalars, which many kernels take from there."""
    return {
        f"{op_type}: {tensor.shape}"
        for op_type, tensor in host_tensors(function)
        if tensor.dtype.is_floating and tensor.shape.rank != 0
    }


def has_gpu_kernels():
    return bool(gpu_kernels("MatMul"))


def _operations(graph):
    yield from graph.get_operations()
    for function in graph._functions.values():
        if isinstance(function.graph, func_graph.FuncGraph):
            yield from function.graph.get_operations()


def _on_the_host(op):
    matching = [kernel for kernel in gpu_kernels(op.type) if _matches(kernel, op)]
    if not matching:
        return [*op.inputs, *op.outputs]
    kernel = max(matching, key=lambda kernel: kernel.device_type == "GPU")
    named = [
        *_by_argument(op, op.op_def.input_arg, op.inputs),
        *_by_argument(op, op.op_def.output_arg, op.outputs),
    ]
    return [tensor for name, tensor in named if name in kernel.host_memory_arg]


def _matches(kernel, op):
    for constraint in kernel.constraint:
        value = op.node_def.attr[constraint.name]
        dtypes = value.list.type if value.HasField("list") else [value.type]
        if not set(dtypes) <= set(constraint.allowed_values.list.type):
            return False
    return True


def _by_argument(op, arguments, tensors):
    names = []
    for argument in arguments:
        count = 1
        if argument.number_attr:
            count = op.get_attr(argument.number_attr)
        elif argument.type_list_attr:
            count = len(op.get_attr(argument.type_list_attr))
        names += [argument.name] * count
    return zip(names, tensors, strict=True)
