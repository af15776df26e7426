"""Beam search: the choice, and the loop that takes a step for all hypotheses."""

from __future__ import annotations

from codegen.lowering.frames import SearchFrame
from codegen.lowering.layers.loops import (
    STATE,
    add_loop,
    resuming,
    state_variable,
    write_states,
)
from codegen.lowering.layers.unstacking import unstack
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import TENSOR, Variable
from codegen.lowering.steps import before_loop, once, own_state, start_state
from codegen.lowering.values import Value
from codegen.pycode.build import call, method
from codegen.pycode.tree import Name


@lowers(
    "choice",
    options="""target end_label max_steps prefix length_normalization sample topology
        blank label_score merge max_labels_per_frame first_frames""",
)
def choice(op: Op) -> Code:
    if "target" in op.node.slots:
        return unstack(op)
    frame = op.frame
    assert isinstance(frame, SearchFrame) and frame.state is not None
    effects = [statement for statement in frame.statements if statement.is_effect]
    scores = op.x.aligned((*op.dims, op.x.dims[-1]), full_rank=True)
    labels = op.variable(op.path, op.dims)
    # A new variable, so that all that uses the state from here on comes after this.
    state = state_variable(frame.region)
    chosen = method(
        frame.beam, "choose", scores, frame.state, label_score=_label_score(op)
    )
    op.assign(chosen, labels, state).after = effects
    frame.given_state, frame.state = frame.state, state
    return labels


def _label_score(op: Op) -> Value | None:
    score = op.tensor("label_score")
    if score is None:
        return None
    if not any(dim.is_static for dim in score.dims):
        score = op.broadcast(score, (*score.dims, op.x.dims[-1]))
    return score.aligned((*op.dims, score.dims[-1]), full_rank=True)


@lowers("record")
def record(op: Op) -> None:
    frame = op.frame
    assert isinstance(frame, SearchFrame)
    x = op.broadcast(op.x, tuple(dict.fromkeys((*frame.row_dims, *op.x.dims))))
    noted = method(frame.beam, "record", op.options["name"], op.masked(x))
    op.assign(noted).after = frame.choosing()


@lowers("best_hypothesis", options="target")
def best_hypothesis(op: Op) -> Code:
    labels, lens = op.variable(op.path, op.dims), Variable([(*op.path, "lens")])
    if target := op.tensor("target"):
        op.assign(target, labels)
        op.assign(op.all_lens(target.dims[1], op.dims[0]), lens)
    else:
        op.assign(call("best_hypothesis", op.value(op.node.inputs[0])), labels, lens)
    return op.found_sequences(labels, lens)


@lowers("ctc_prefix_score", options="label end_label blank candidates top")
def ctc_prefix_score(op: Op) -> Code:
    loop, rows = op.frame.loop, op.dims[:-1]
    batch, time, _ = op.node.facts.inputs[0].layout
    block = op.block(
        "CtcPrefixScorer",
        blank=op.option("blank"),
        end_labels=list(op.options["end_label"]),
        vocab=op.size(op.dims[-1]),
        **op.changed("top"),
    )
    before = before_loop(op)
    start_state(op, block, rows, frames=before.size(time))

    def prepare(x: Value) -> Value:
        return x.then(method(block, "prepare", x, before.all_lens(time, batch)))

    label, candidates, skip = op.tensor("label"), op.tensor("candidates"), None
    assert label is not None
    if isinstance(loop, SearchFrame) and loop.forced is not None:
        skip = op.lens_or_size(loop.forced).aligned(rows)
    return method(
        block,
        "step",
        once(op, "probs", prepare, TENSOR, slot=0),
        op.all_lens(time, batch),
        op.broadcast(label, rows),
        own_state(op),
        candidates=(
            op.broadcast(candidates, (*rows, candidates.dims[-1]))
            if candidates
            else None
        ),
        skip=skip,
    )


@lowers("keep_top", options="k p axis")
def keep_top(op: Op) -> Code:
    x = op.x.with_last(op.options["axis"])
    options = op.changed("k", "p")
    return x.then(call("keep_top", x, **options)) if options else op.x


@lowers("follow")
def follow(op: Op) -> Code:
    frame = op.frame
    assert isinstance(frame, SearchFrame)
    value = op.variable((*op.path, "chosen"), op.dims)
    statement = op.assign(method(frame.beam, "follow", op.x), value)
    statement.is_part, statement.after = True, frame.choosing()
    return value


@lowers("search")
def search(op: Op) -> Code:
    loop = op.node.leaves
    assert loop is not None
    frame = op.context.inner_frames[loop]
    assert isinstance(frame, SearchFrame)
    write_states(op, loop)
    hypotheses = Variable([loop.scope.path], Name("Hypotheses"))
    beam = frame.new_beam
    if loop in op.context.program.resumed:
        beam = Variable([(*loop.scope.path, "beam")], frame.beam.annotation)
        op.assign(frame.new_beam, beam)
    run = call("beam_search", frame.first_state, beam)
    with resuming(op, frame, "search", beam):
        statement = add_loop(frame, run, frame.state, STATE)
    statement.binds = [frame.step, frame.given_state, frame.beam]
    statement.targets, statement.shrinks = [hypotheses], frame.shrinks
    return hypotheses
