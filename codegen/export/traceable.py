"""The generated PyTorch model, with stand-ins for the blocks that a trace cannot follow."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy
import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.emit.module import render_module
from codegen.export.onnx_loops import MarkedLoop
from codegen.ir.hashing import canonical_form
from codegen.ir.nodes import Graph
from codegen.lowering.dialect import Dialect
from codegen.running.arrays import Arrays
from codegen.running.model import import_source
from codegen.targets.torch import DIALECT
from codegen.templates.torch.blocks.padding import select_rows
from codegen.templates.torch.blocks.slicing import fit_axis, pad_axis

Named = dict[str, Tensor]
# For each of PyTorch's kernels: ONNX's, its order of our gates, and its attributes.
_KERNELS: dict[str, tuple[str, list[int], dict[str, int]]] = {
    "lstm": ("LSTM", [0, 3, 1, 2], {}),
    "gru": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "rnn_tanh": ("RNN", [0], {}),
}
# No trace can follow an `if` on a tensor, in a loop or outside.
_FOR_TRACING = replace(DIALECT, may_run_both_sides=lambda *_: True)


def plain_model(
    graph: Graph, weights: Arrays, optimize: bool = True, stream: str | None = None
) -> tuple[Any, Any]:
    """The generated module as users get it, and its model."""
    return _loaded(graph, weights, DIALECT, optimize, stream)


def traceable_model(
    graph: Graph, weights: Arrays, optimize: bool = True, stream: str | None = None
) -> tuple[Any, Any]:
    module, model = _loaded(graph, weights, _FOR_TRACING, optimize, stream)
    vars(module).update(
        F=SimpleNamespace(**vars(F) | {"scaled_dot_product_attention": _attention}),
        Loop=_Loop,
        EndingLoop=_EndingLoop,
        longest=_longest,
        real_fft=_real_fft,
        scan_frames=_scan_frames,
        step_of=_step_of,
        unstack_steps=_Steps,
        with_spare_frames=_with_spare_frames,
    )
    if layer := getattr(module, "RecurrentLayer", None):
        layer._scan = _with_kernel(layer._scan)
    return module, model


def _loaded(
    graph: Graph, weights: Arrays, dialect: Dialect, optimize: bool, stream: str | None
) -> tuple[Any, Any]:
    source = render_module(
        graph, canonical_form(graph), dialect, optimize, False, stream
    )
    module = import_source(source, graph)
    model = module.Model().eval().requires_grad_(False)
    for path, weight in model._weights.items():
        weight.as_stored().copy_(torch.from_numpy(weights[path]))
    return module, model


def _with_kernel(scan: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """ONNX's own recurrent operators are much faster than a loop."""

    def run(layer: Any, x: Tensor, *others: Any) -> Tensor:
        if layer.kernel is None or layer.nonlinearity is not torch.tanh:
            return scan(layer, x, *others)
        name, order, attributes = _KERNELS[layer.kernel]

        def reordered(weight: Tensor | None) -> Tensor:
            if weight is None:
                return x.new_zeros([1, len(order) * layer.out_dim])
            gates = weight.chunk(len(order))
            return torch.cat([gates[place] for place in order])[None]

        weights = [reordered(layer.weight), reordered(layer.recurrent_weight)]
        bias = torch.cat([reordered(layer.bias), reordered(layer.recurrent_bias)], 1)
        # The operators take no empty axis, so there is a spare frame and a spare row.
        is_empty = torch.sym_max(1 - x.shape[0], 0)
        frames = F.pad(x, [0, 0, 0, 1, 0, is_empty]).transpose(0, 1)
        y = torch.onnx.ops.symbolic(
            name,
            [frames, *weights, bias],
            {"hidden_size": layer.out_dim, **attributes},
            dtype=x.dtype,
            shape=[frames.shape[0], 1, frames.shape[1], layer.out_dim],
        )
        return y[:-1, 0].narrow(1, 0, x.shape[0]).transpose(0, 1)

    return run


def _attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    attn_mask: Tensor,
    scale: float,
    **_: Any,
) -> Tensor:
    """The exporter's own form fails on an empty axis."""
    # [rows, kv_heads, group, query, head], so that a group shares its keys
    grouped = query.unflatten(1, [keys.shape[1], query.shape[1] // keys.shape[1]])
    scores = grouped * scale @ keys[:, :, None].transpose(-2, -1)
    scores = scores.flatten(1, 2)
    if attn_mask.dtype == torch.bool:
        scores = scores.masked_fill(~attn_mask, -math.inf)
    else:
        scores = scores + attn_mask
    weights = scores.softmax(-1).unflatten(1, grouped.shape[1:3])
    return (weights @ values[:, :, None]).flatten(1, 2)


def _real_fft(rows: Tensor) -> Tensor:
    """As a product. ONNX Runtime's own is inexact unless the size is a power of two."""
    size = rows.shape[-1]
    turns = numpy.outer(numpy.arange(size), numpy.arange(size // 2 + 1)) / size
    waves = numpy.exp(-2j * math.pi * turns)
    matrix = numpy.stack([waves.real, waves.imag], -1).reshape(size, -1)
    return (rows @ torch.tensor(matrix, dtype=rows.dtype)).unflatten(-1, [-1, 2])


def _longest(lens: Tensor | int) -> int:
    if not isinstance(lens, Tensor):
        return torch.sym_max(lens, 0)
    size = F.pad(lens.flatten().long(), [0, 1]).amax(0).item()
    torch._check(size >= 0)
    return size


def _step_of(x: Tensor, i: int) -> Tensor:
    with_zeros = torch.cat([x, x.new_zeros([1, *x.shape[1:]])])
    place = torch.full([1], i, dtype=torch.int64).clamp(max=x.shape[0])
    return with_zeros.index_select(0, place)[0]


class _Steps:
    def __init__(self, x: Tensor, size: int, axis: int = 1) -> None:
        self._frames = x.movedim(axis, 0)

    def __getitem__(self, i: int) -> Tensor:
        return _step_of(self._frames, i)


def _with_spare_frames(x: Tensor, axes: list[int]) -> Tensor:
    """A graph cannot ask whether an axis is empty, so each gets more padding."""
    for axis in axes:
        x = pad_axis(x, (0, 1), axis=axis)
    return x


def _scan_frames(step: Callable[..., Any], states: Named, frames: Named) -> Tensor:
    size = next(iter(frames.values())).shape[1]
    loop = MarkedLoop(size, list(states.values()))
    frame = {name: _Steps(x, size)[loop.i] for name, x in frames.items()}
    new, y = step(dict(zip(states, loop.states, strict=True)), frame)
    _, (stacked,) = loop.end([new[name] for name in states], [y])
    return stacked.transpose(0, 1)


class _Loop:
    """Stands for the block `Loop`. The lengths are a state, for loops that end rows."""

    def __init__(
        self, first_state: Any, lens: Tensor, size: int, reverse: bool = False
    ) -> None:
        self._first, self._lens = first_state, lens.int()
        self._size, self._reverse = size, reverse

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        tensors = self._first.next
        self._loop = MarkedLoop(self._size, [self._lens, *tensors.values()])
        self._lens, *states = self._loop.states
        self._i = self._loop.i
        if self._reverse:
            self._i = torch.sym_max(self._size, 1) - 1 - self._i
        previous = dict(zip(tensors, states, strict=True))
        self._state = self._first.for_step(previous, running=self._lens > self._i)
        yield self._i, self._state

    def end_step(self, results: Named) -> None:
        state = self._state
        states = [
            select_rows(state.running, state.next.get(name, x), x)
            for name, x in state.previous.items()
        ]
        last, stacked = self._loop.end([self._lens, *states], list(results.values()))
        self._lens, self._stacked = last[0], {}
        self._first.next = dict(zip(state.previous, last[1:], strict=True))
        for name, x in zip(results, stacked, strict=True):
            steps = x.flip(0) if self._reverse else x
            self._stacked[name] = fit_axis(steps.transpose(0, 1), self._size)

    def results(self) -> Any:
        return self._stacked


class _EndingLoop(_Loop):
    def __init__(self, first_state: Any, max_steps: Tensor, size: int) -> None:
        super().__init__(first_state, max_steps.clamp(min=0), size)

    def end_rows(self, ends: Tensor) -> None:
        length = torch.full_like(self._lens, self._i + 1)
        self._lens = torch.where(self._state.running & ends, length, self._lens)

    def results(self) -> Any:
        return self._stacked, self._lens
