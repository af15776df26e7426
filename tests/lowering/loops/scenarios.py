"""Loops of every form, each with a NumPy reference for one sequence."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear, lstm, softmax


def scan(step, first, frames):
    """Each `state = step(state, frame)`, stacked."""
    states = [np.asarray(first)]
    for frame in frames:
        states.append(step(states[-1], frame))
    return np.array(states)[1:]


def shifted(x, first):
    return np.concatenate([np.broadcast_to(first, (1, *x.shape[1:])), x])[:-1]


def fitted(x, length, fill):
    return np.concatenate([x, np.full([length, *x.shape[1:]], fill, x.dtype)])[:length]


def decayed(x, rate=0.5):
    return scan(lambda h, frame: rate * h + frame, np.zeros(x.shape[1:]), x)


def cell(x, w, path, first=(0.0, 0.0, 0.0, 0.0)):
    return scan(lambda h, f: np.tanh(linear(np.r_[f, h], w, path)), first, x)


def halvings(x, limit):
    """Halves `x` until its largest value is below 0.3."""
    steps = []
    while len(steps) < limit and not (steps and np.abs(x).max() < 0.3):
        x = x / 2
        steps.append(x)
    return np.reshape(steps, [len(steps), len(x)])


def block(x, w, path):
    return x + scan(
        lambda h, f: np.tanh(linear(f + h, w, f"{path}.mix")), np.zeros(3), x
    )


def scanned(x, w, path):
    return decayed(linear(x, w, f"{path}.loop.mix"))


def residual(x, w, path):
    return x + np.tanh(linear(x, w, f"{path}.mix"))


def fed_back(x, w):
    def step(h, frame):
        return residual(residual(h + frame, w, "loop.deep.0"), w, "loop.deep.1") / 4

    return scan(step, np.zeros(3), x)


def grid(x, y):
    """The reference of two nested loops whose inner one starts from the outer state."""
    h, rows = np.zeros(3), []
    for frame in x:
        rows.append(scan(lambda g, f, a=frame: np.tanh(g + f * a), h, y))
        h = rows[-1].sum(0) / 2 + frame
    return np.reshape(rows, [len(x), len(y), 3])


def pooled(x):
    return x[: len(x) // 2 * 2].reshape(-1, 2, 3).max(1)


SCENARIOS = [
    Entry(
        "directions",
        network="""
            back:
              class: rec
              axis: time
              direction: -1
              network:
                x_t: rec_unstack(x)
                h: {class: linear, from: [x_t, prev:h], out_dim: hidden, activation: tanh}
                memory: {class: lstm, from: x_t, out_dim: hidden}
                following: prev:x_t
                i: step_index()
                output: 2 * h
            memory: back.memory
            following: back.following
            i: back.i
        """,
        expected={
            "back": lambda x, w: 2 * cell(x[::-1], w, "back.h")[::-1],
            "memory": lambda x, w: lstm(x, w, "back.memory", direction=-1),
            "following": lambda x: shifted(x[::-1], 0)[::-1],
            "i": lambda x: np.arange(len(x)),
        },
    ),
    Entry(
        "static_axis",
        network="""
            across:
              class: rec
              axis: feature
              network:
                column: rec_unstack(x)
                output: 0.5 * prev:output + column
                earlier: prev:column
            counted:
              class: rec
              axis: 2
              direction: -1
              network:
                output: prev:output * 2 + step_index()
            earlier: across.earlier
        """,
        expected={
            "across": lambda x: decayed(x.T).T,
            "earlier": lambda x: shifted(x.T, 0).T,
            "counted": lambda: np.array([2, 1]),
        },
    ),
    Entry(
        "subsampled_axis",
        network="""
            short: {class: pool, from: x, mode: max, size: 2}
            loop:
              class: rec
              axis: dim_of(short, axis=time)
              network:
                output: 0.5 * prev:output + rec_unstack(short)
                start: rec_unstack(x, axis=time)
            start: loop.start
        """,
        expected={
            "loop": lambda x: decayed(pooled(x)),
            "start": lambda x: x[: len(x) // 2],
        },
    ),
    Entry(
        "end",
        inputs={"x": Input(), "start": Input("batch, feature")},
        network="""
            loop:
              class: rec
              end: reduce_max(abs(output)) < 0.3
              max_steps: length(x)
              network:
                output: {class: eval, expr: prev:output / 2, initial: start}
                read: {class: linear, from: [output, prev:output], out_dim: hidden}
                share: start / length(x)
            fixed:
              class: rec
              end: step_index() == 1
              max_steps: 4
              network:
                output: prev:output + start
            again:
              class: rec
              axis: time
              network:
                output: rec_unstack(loop, axis=loop.steps, fill=7)
            read: loop.read
            share: loop.share
        """,
        expected={
            "loop": lambda x, start: halvings(start, len(x)),
            "read": lambda x, start, w: linear(
                np.c_[halvings(start, len(x)), 2 * halvings(start, len(x))],
                w,
                "loop.read",
            ),
            "share": lambda x, start: 0 * halvings(start, len(x))
            + start / max(len(x), 1),
            "fixed": lambda start: np.stack([start, 2 * start]),
            "again": lambda x, start: fitted(halvings(start, len(x)), len(x), 7),
        },
    ),
    Entry(
        "nested",
        inputs={"x": Input(), "y": Input("batch, other, feature")},
        network="""
            outer:
              class: rec
              axis: time
              network:
                x_t: rec_unstack(x)
                inner:
                  class: rec
                  axis: other
                  network:
                    output:
                      class: eval
                      expr: tanh(prev:output + rec_unstack(y) * x_t)
                      initial: prev:h
                h: reduce_sum(inner, axis=other) / 2 + x_t
                output: inner
        """,
        expected={"outer": grid},
    ),
    Entry(
        "nested_without_cycles",
        inputs={"x": Input(), "y": Input("batch, other, feature")},
        network="""
            outer:
              class: rec
              axis: time
              network:
                x_t: rec_unstack(x)
                output:
                  class: rec
                  axis: other
                  network:
                    product: rec_unstack(y) * x_t
                    output: prev:product + step_index() + rec_unstack(x, axis=time, fill=2)
                same:
                  class: rec
                  axis: time
                  network:
                    output: rec_unstack(x) - 2 * x_t
            same: outer.same
        """,
        expected={
            "outer": lambda x, y: shifted(y, 0) * x[:, None]
            + np.arange(len(y))[:, None]
            + fitted(x, len(y), 2),
            "same": lambda x: x - 2 * x[:, None],
        },
    ),
    Entry(
        "modules",
        preamble="""
            modules:
              residual:
                inputs: [x]
                network:
                  mix: {class: linear, from: x, out_dim: feature, activation: tanh}
                  output: x + mix
              block:
                inputs: [x]
                network:
                  mix: {class: linear, from: x + prev:mix, out_dim: feature, activation: tanh}
                  output: x + mix
              scanner:
                inputs: [x]
                network:
                  loop:
                    class: rec
                    axis: dim_of(x, axis=time)
                    network:
                      mix: {class: linear, from: rec_unstack(x), out_dim: feature}
                      output: 0.5 * prev:output + mix
                  output: loop
        """,
        network="""
            loop:
              class: rec
              axis: time
              network:
                x_t: rec_unstack(x)
                deep: {class: residual, from: prev:deep / 4 + x_t, repeat: 2}
                blocks: {class: block, from: x_t, repeat: 2}
                peek: prev:blocks.0.output
                output: deep / 4
            scanners: {class: scanner, from: x, repeat: 2}
            blocks: loop.blocks
            peek: loop.peek
        """,
        expected={
            "loop": fed_back,
            "blocks": lambda x, w: block(
                block(x, w, "loop.blocks.0"), w, "loop.blocks.1"
            ),
            "peek": lambda x, w: shifted(block(x, w, "loop.blocks.0"), 0),
            "scanners": lambda x, w: scanned(
                scanned(x, w, "scanners.0"), w, "scanners.1"
            ),
        },
    ),
    Entry(
        "states",
        inputs={
            "x": Input(),
            "start": Input("batch, hidden"),
            "labels": Input("batch, time", sparse="vocab"),
        },
        network="""
            loop:
              class: rec
              axis: time
              network:
                x_t: rec_unstack(x)
                output:
                  class: linear
                  from: [x_t, prev:output]
                  out_dim: hidden
                  activation: tanh
                  initial: start
                doubled: {class: eval, expr: 2 * prev:doubled, initial: 0.5, shape: [batch, heads]}
                positive: reduce_sum(x_t) > 0
                count: {class: eval, expr: "prev:count + where(positive, 2, 0)", initial: 3}
                always: {class: eval, expr: prev:always and positive, initial: true}
                label: {class: rec_unstack, from: labels, initial: 5}
                embed: {class: embedding, from: prev:label, out_dim: heads}
                first: {class: eval, expr: x_t, initial: last(x)}
                rolled: prev:first
            doubled: loop.doubled
            count: loop.count
            always: loop.always
            embed: loop.embed
            rolled: loop.rolled
        """,
        expected={
            "loop": lambda x, start, w: cell(x, w, "loop.output", start),
            "doubled": lambda x: 2.0 ** np.arange(len(x))[:, None] * np.ones(2),
            "count": lambda x: 3 + 2 * np.cumsum(x.sum(1) > 0),
            "always": lambda x: np.logical_and.accumulate(x.sum(1) > 0),
            "embed": lambda labels, w: w["loop.embed.weight"][shifted(labels, 5)],
            "rolled": lambda x: np.roll(x, 1, axis=0),
        },
    ),
    Entry(
        "unstacking",
        inputs={
            "x": Input("feature, time, batch"),
            "y": Input("other, batch, feature"),
            "both": Input("batch, other, feature, time"),
            "flags": Input("batch, other", dtype="bool"),
        },
        network="""
            long: pad(x, axis=time, padding=[1, 1])
            table: {class: variable, shape: [heads, feature]}
            loop:
              class: rec
              axis: time
              network:
                y_t: rec_unstack(y, axis=other, fill=0.5)
                long_t: rec_unstack(long, axis=time)
                row: rec_unstack(table, axis=heads, fill=-1)
                output: 0.5 * prev:output + rec_unstack(x) + y_t + long_t + row
                slab: rec_unstack(both)
                diagonal: rec_unstack(slab, axis=other, fill=0)
                flag: rec_unstack(flags, axis=other, fill=1)
            slab: loop.slab
            diagonal: loop.diagonal
            flag: loop.flag
        """,
        expected={
            "loop": lambda x, y, w: decayed(
                x.T
                + fitted(y, len(x.T), 0.5)
                + shifted(x.T, 0)
                + fitted(w["table.weight"], len(x.T), -1)
            ),
            "slab": lambda both: both.transpose(2, 0, 1),
            "diagonal": lambda both: fitted(both.diagonal(0, 0, 2).T, both.shape[2], 0),
            "flag": lambda x, flags: fitted(flags, len(x.T), True),
        },
    ),
    Entry(
        "own_axis_seen_whole",
        network="""
            loop:
              class: rec
              axis: time
              network:
                query: rec_unstack(x)
                weights: softmax(dot(query, x, reduce=feature), axis=time)
                context: dot(weights, x, reduce=time)
                covered: 0.5 * prev:covered + weights
                output: 0.5 * prev:output + context
            weights: loop.weights
            covered: loop.covered
        """,
        expected={
            "loop": lambda x: decayed(softmax(x @ x.T) @ x) if len(x) else x,
            "weights": lambda x: softmax(x @ x.T) if len(x) else x @ x.T,
            "covered": lambda x: decayed(softmax(x @ x.T)) if len(x) else x @ x.T,
        },
    ),
    Entry(
        "poles",
        network="""
            gain: {class: variable, shape: [feature]}
            loop:
              class: rec
              axis: time
              network:
                x_t: gain * rec_unstack(x)
                size: abs(rec_unstack(x))
                left: length(x) - step_index()
                share: 1 / length(x)
                output: 0.5 * prev:output + gain * log(size) + x_t / left + x_t * share
                mean: x_t / length(x)
                countdown: x_t / (5 - step_index()) + x_t * log(5 - step_index())
                growth: {class: eval, expr: prev:growth * rsqrt(size) * square(gain), initial: 1.0}
            mean: loop.mean
            countdown: loop.countdown
            growth: tanh(loop.growth)
        """,
        expected={
            "loop": lambda x, w: w["gain.weight"]
            * decayed(
                np.log(abs(x))
                + x / np.arange(len(x), 0, -1)[:, None]
                + x / max(len(x), 1)
            ),
            "mean": lambda x, w: w["gain.weight"] * x / max(len(x), 1),
            "countdown": lambda x, w: w["gain.weight"]
            * x
            * np.array([[1 / n + np.log(n)] for n in (5, 4, 3, 2, 1)])[: len(x)],
            "growth": lambda x, w: np.tanh(
                np.cumprod(w["gain.weight"] ** 2 / np.sqrt(abs(x)), axis=0)
            ),
        },
    ),
    Entry(
        "steps_without_batch",
        network="""
            table: {class: variable, shape: [vocab, feature]}
            loop:
              class: rec
              axis: time
              network:
                wave: cos(step_index())
                row: rec_unstack(table, axis=vocab)
                output: wave * prev:output + row
                constant: reduce_sum(table, axis=vocab)
                late: prev:constant + wave
            wave: loop.wave
            constant: loop.constant
            late: loop.late
        """,
        expected={
            "loop": lambda x, w: scan(
                lambda h, i: np.cos(i) * h + w["table.weight"][i],
                np.zeros(3),
                range(len(x)),
            ),
            "wave": lambda x: np.cos(np.arange(len(x))),
            "constant": lambda x, w: 0 * x + w["table.weight"].sum(0),
            "late": lambda x, w: shifted(0 * x + w["table.weight"].sum(0), 0)
            + np.cos(np.arange(len(x)))[:, None],
        },
    ),
]
