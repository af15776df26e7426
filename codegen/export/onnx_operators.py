"""Mends what the exporter gets wrong, and what ONNX Runtime has no kernel for."""

from __future__ import annotations

import operator
from typing import Any

import onnx_ir as ir
import torch
from onnxscript import opset18 as op


def _floor_divide(a: Any, b: Any) -> Any:
    """Of sizes. The exporter rounds towards 0, which gives a too short axis a window."""
    return op.Div(op.Sub(a, op.Mod(a, b)), b)


def _larger(a: Any, b: Any) -> Any:
    """Of sizes. The exporter may give a plain number another type than the other size."""
    return op.Max(*(op.Cast(x, to=ir.DataType.INT64) for x in (a, b)))


TRANSLATIONS = {operator.floordiv: _floor_divide, torch.sym_max: _larger}


def widen_unsupported(model: ir.Model) -> None:
    """A `Where` on bools becomes one on integers."""

    def cast(x: ir.Value, dtype: ir.DataType) -> ir.Node:
        return ir.node("Cast", [x], {"to": dtype.value})

    for node in list(model.graph):
        if node.op_type != "Where" or node.outputs[0].dtype != ir.DataType.BOOL:
            continue
        cond, *sides = node.inputs
        casts = [cast(x, ir.DataType.INT32) for x in sides]
        picked = ir.node("Where", [cond, *(each.outputs[0] for each in casts)])
        result = cast(picked.outputs[0], ir.DataType.BOOL)
        ir.convenience.replace_nodes_and_values(
            model.graph,
            node,
            [node],
            [*casts, picked, result],
            node.outputs,
            result.outputs,
        )
