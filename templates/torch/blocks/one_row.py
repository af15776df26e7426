"""Products with a single row, as in the greedy search of one sequence."""

import contextlib
import functools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.shared.blocks.replacing import replacing
from codegen.templates.torch.blocks.tracing import is_eager_on_cpu


def threaded_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As `F.linear`, which on some CPUs gives a single row only one thread."""
    out_dim, in_dim = weight.shape
    if not is_eager_on_cpu(x) or torch.is_grad_enabled() or x.numel() != in_dim:
        return F.linear(x, weight, bias)
    parts = torch.get_num_threads()
    if out_dim % parts or weight.numel() < 2**16:
        return F.linear(x, weight, bias)
    rows = x.reshape([1, 1, in_dim]).expand([parts, 1, in_dim])
    y = torch.bmm(rows, weight.reshape([parts, -1, in_dim]).transpose(1, 2))
    y = y.view([*x.shape[:-1], out_dim])
    return y if bias is None else y.add_(bias)


def threaded_linears(model: nn.Module) -> contextlib.AbstractContextManager:
    """Has the stock linear layers use that, unless someone else has changed them."""

    def forward(layer: nn.Linear, x: Tensor) -> Tensor:
        return threaded_linear(x, layer.weight, layer.bias)

    layers = [x for x in model.modules() if type(x) is nn.Linear]
    plain = [x for x in layers if "forward" not in vars(x)]
    return replacing([(x, "forward", functools.partial(forward, x)) for x in plain])
