"""Networks with branches, each with a NumPy reference that sees one row alone."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import last, linear, lstm, pool, softmax

ROWS = {"x": Input(), "chosen": Input("batch", "bool")}
STEPS = {"x": Input(), "runs": Input("batch, time", "bool")}
RESIDUAL = """
    modules:
      residual:
        inputs: [x]
        network:
          memory: {class: lstm, from: x, out_dim: feature}
          output: x + memory
"""


def residuals(x, w, *paths):
    for path in paths:
        x = x + lstm(x, w, f"{path}.memory")
    return x


def decayed(x, rate=0.5):
    """h[t] = x[t] + rate * h[t - 1]"""
    h = np.zeros_like(x)
    for t in range(len(x)):
        h[t] = x[t] + (rate * h[t - 1] if t else 0)
    return h


def attention(x, w, path):
    """Causal, with one head."""
    query, key, value = (linear(x, w, f"{path}.{n}") for n in ("query", "key", "value"))
    scores = np.where(np.tri(len(x)), query @ key.T / np.sqrt(x.shape[1]), -np.inf)
    return linear(softmax(scores) @ value if len(x) else value, w, f"{path}.output")


def scattered(runs, then, otherwise=0.0):
    """The frames `then` at the steps that run, and `otherwise` at the others."""
    y = np.zeros([len(runs), *then.shape[1:]])
    y[runs], y[~runs] = then, otherwise
    return y


def held(runs, then, first=0.0):
    """At each step, the last of the frames `then` that has been computed."""
    frames = np.concatenate([np.full([1, *then.shape[1:]], first), then])
    return frames[np.cumsum(runs)]


SEQUENCES = Entry(
    "sequences",
    inputs=ROWS,
    network="""
        route:
          class: if_else
          cond: chosen
          then:
            memory: {class: lstm, from: x, out_dim: hidden, direction: -1}
            halved: {class: pool, from: memory, mode: max, size: 2}
            summary: last(halved)
            frames: length(x)
          else:
            mapped: {class: linear, from: x, out_dim: 4}
            halved: {class: pool, from: mapped, mode: mean, size: 2}
            summary: last(mapped)
            frames: 2 * length(halved)
        halved: route.halved
        summary: route.summary + last(route.halved)
        frames: route.frames
    """,
    expected={
        "halved": lambda x, chosen, w: halved(x, chosen, w),
        "summary": lambda x, chosen, w: last(halved(x, chosen, w))
        + last(halved(x, chosen, w) if chosen else linear(x, w, "route.else.mapped")),
        "frames": lambda x, chosen: len(x) if chosen else len(x) // 2 * 2,
    },
)


def halved(x, chosen, w):
    if chosen:
        return pool(lstm(x, w, "route.then.memory", -1), np.max, 2)
    return pool(linear(x, w, "route.else.mapped"), np.mean, 2)


MODULES = Entry(
    "modules",
    inputs=ROWS,
    preamble=RESIDUAL + """\
      gate:
        inputs: [x, open]
        network:
          output:
            class: if
            cond: open
            then: {output: {class: linear, from: x, out_dim: feature}}
            default: x
    """,
    network="""
        route:
          class: if_else
          cond: chosen
          then: {output: {class: residual, from: x, repeat: 2}}
          else: {output: {class: gate, from: [x, length(x) > 2]}}
        gates: {class: gate, from: [x, chosen], repeat: 2}
    """,
    expected={
        "route": lambda x, chosen, w: (
            residuals(x, w, "route.then.output.0", "route.then.output.1")
            if chosen
            else gates(x, len(x) > 2, w, "route.else.output")
        ),
        "gates": lambda x, chosen, w: gates(x, chosen, w, "gates.0", "gates.1"),
    },
)


def gates(x, is_open, w, *paths):
    for path in paths if is_open else ():
        x = linear(x, w, f"{path}.output.then.output")
    return x


LOOPS = Entry(
    "loops",
    inputs=ROWS,
    network="""
        route:
          class: if_else
          cond: chosen
          then:
            output:
              class: rec
              axis: time
              network: {output: rec_unstack(x) + 0.5 * prev:output}
          else:
            count:
              class: rec
              end: output >= length(x)
              max_steps: 4
              network: {output: step_index() + 1}
            output: x * last(count)
    """,
    expected={
        "route": lambda x, chosen: decayed(x) if chosen else x * np.clip(len(x), 1, 4)
    },
)

NESTED = Entry(
    "nested",
    inputs=ROWS,
    network="""
        outer:
          class: if_else
          cond: chosen
          then:
            output:
              class: if_else
              cond: length(x) > 2
              then: {output: tanh(x)}
              else: {output: x * length(x)}
          else:
            output:
              class: cond
              cond: not training()
              then:
                output: {class: if, cond: length(x) > 2, then: {output: -x}, default: 1}
              else: {output: x}
    """,
    expected={
        "outer": lambda x, chosen: (
            (np.tanh(x) if len(x) > 2 else x * len(x))
            if chosen
            else (-x if len(x) > 2 else np.ones_like(x))
        )
    },
)

CONSTANTS = Entry(
    "constants_and_defaults",
    inputs=ROWS,
    network="""
        route:
          class: if_else
          cond: chosen
          then: {sign: 1, level: 0.5, flag: true, same: x, ramp: range(feature)}
          else: {sign: -1, level: x, flag: length(x) > 2, same: x, ramp: -range(feature)}
        filled:
          class: if
          cond: chosen
          then: {doubled: 2 * x, blank: 0, ramp: range(feature), mean: last(x)}
          default: {doubled: last(x), blank: x, ramp: length(x), mean: -1}
        sign: route.sign
        level: route.level
        flag: route.flag
        same: route.same
        ramp: route.ramp + filled.ramp
        doubled: filled.doubled
        blank: filled.blank
        mean: filled.mean
    """,
    expected={
        "sign": lambda chosen: 1 if chosen else -1,
        "level": lambda x, chosen: np.full_like(x, 0.5) if chosen else x,
        "flag": lambda x, chosen: bool(chosen) or len(x) > 2,
        "same": lambda x: x,
        "ramp": lambda x, chosen: 2 * np.arange(3) if chosen else len(x) - np.arange(3),
        "doubled": lambda x, chosen: 2 * x if chosen else 0 * x + last(x),
        "blank": lambda x, chosen: 0 * x if chosen else x,
        "mean": lambda x, chosen: last(x) if chosen else np.full(3, -1.0),
    },
)

SKIPPED_STEPS = Entry(
    "skipped_steps",
    inputs=STEPS,
    network="""
        loop:
          class: rec
          axis: time
          network:
            frame: rec_unstack(x)
            masked:
              class: if
              cond: rec_unstack(runs)
              then:
                memory: {class: lstm, from: frame, out_dim: hidden}
                attended: {class: self_attention, from: frame, heads: 1, causal: true}
                placed: {class: positional_embedding, from: frame, max_length: 8}
                sum: frame + 0.5 * prev:sum
                step: step_index()
              default:
                memory: prev:masked.memory
                attended: 0
                placed: 0
                sum: 0
                step: -1
        memory: loop.masked.memory
        attended: loop.masked.attended
        placed: loop.masked.placed
        sum: loop.masked.sum
        step: loop.masked.step
    """,
    expected={
        "memory": lambda x, runs, w: held(
            runs, lstm(x[runs], w, "loop.masked.then.memory")
        ),
        "attended": lambda x, runs, w: scattered(
            runs, attention(x[runs], w, "loop.masked.then.attended")
        ),
        "placed": lambda x, runs, w: scattered(
            runs, w["loop.masked.then.placed.weight"][: runs.sum()]
        ),
        "sum": lambda x, runs: scattered(runs, decayed(x[runs])),
        "step": lambda runs: np.where(runs, np.arange(len(runs)), -1),
    },
)

STATES_ON_BOTH_SIDES = Entry(
    "states_on_both_sides",
    inputs=STEPS,
    preamble=RESIDUAL,
    network="""
        loop:
          class: rec
          axis: time
          network:
            route:
              class: if_else
              cond: rec_unstack(runs)
              then: {output: {class: residual, from: rec_unstack(x), repeat: 2}}
              else:
                output:
                  class: if
                  cond: step_index() < length(x) - 1
                  then: {output: rec_unstack(x) + 0.5 * prev:output}
                  default: last(x)
            output: 2 * route
    """,
    expected={"loop": lambda x, runs, w: 2 * both_sides(x, runs, w)},
)


def both_sides(x, runs, w):
    paths = [f"loop.route.then.output.{index}" for index in range(2)]
    y = scattered(runs, residuals(x[runs], w, *paths), decayed(x[~runs]))
    if len(x) and not runs[-1]:
        y[-1] = x[-1]
    return y


COND_IN_A_LOOP = Entry(
    "cond_in_a_loop",
    inputs={"x": Input()},
    network="""
        loop:
          class: rec
          axis: time
          network:
            frame: rec_unstack(x)
            stateful:
              class: cond
              cond: step_index() % 2 == 0
              then:
                y: {class: lstm, from: frame, out_dim: feature}
                scale: step_index() + 1
              else: {y: frame + 0.5 * prev:y, scale: 1}
            plain:
              class: cond
              cond: step_index() < 2
              then: {output: frame + prev:plain}
              else: {output: -frame}
            output: stateful.y * stateful.scale + plain
    """,
    expected={"loop": lambda x, w: cond_in_a_loop(x, w)},
)


def cond_in_a_loop(x, w):
    steps = np.arange(len(x))
    is_even = steps % 2 == 0
    even = lstm(x[is_even], w, "loop.stateful.then.y") * (steps[is_even, None] + 1)
    plain = np.where(steps[:, None] < 2, decayed(x, rate=1), -x)
    return scattered(is_even, even, decayed(x[~is_even])) + plain


WITHOUT_STATE = [SEQUENCES, MODULES, LOOPS, NESTED, CONSTANTS]
WITH_STATE = [SKIPPED_STEPS, STATES_ON_BOTH_SIDES, COND_IN_A_LOOP]
