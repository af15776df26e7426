"""Finds each `cond` that has to be a row-wise branch, which gets all rows or none."""

from __future__ import annotations

from codegen.dims import BATCH
from codegen.ir.nodes import Node
from codegen.layers.branches import training
from codegen.layers.recurrent import LSTM_EXTENSIONS, gru, lstm, rnn
from codegen.planning.program import Program


def keep_states_by_row(program: Program) -> None:
    """For a `cond` with a state in it."""
    stateful: set[Node] = set()
    for node in program.nodes:
        if node.has_state:
            for region in node.region.outwards() if node.region else ():
                if region.kind == "loop":
                    break
                stateful.add(region.control)
    _split_rows(program, stateful)


def keep_loops_out_of_conds(program: Program) -> None:
    """XLA cannot compile the gradient of a `cond` around a loop that reads weights."""
    around: set[Node] = set()
    for node in program.nodes:
        if node.facts.weights and node.region:
            is_looped = _loops_over_weights(node) and node.type.batch == BATCH
            for region in node.region.outwards():
                if region.kind == "loop":
                    is_looped = region.batch == BATCH
                elif (
                    is_looped and region.control.inputs[0].original().op is not training
                ):
                    around.add(region.control)
    _split_rows(program, around)


def _loops_over_weights(node: Node) -> bool:
    """The plain LSTM reads its weights before its loop, and drops them there too."""
    if node.op is not lstm:
        return node.op in (gru, rnn)
    variants = {"nonlinearity", *LSTM_EXTENSIONS} - {"recurrent_weight_dropout"}
    return any(node.options[name] != lstm.defaults[name] for name in variants)


def _split_rows(program: Program, controls: set[Node]) -> None:
    for region in program.regions:
        if region.control in controls:
            region.kind = "rows"
