"""A Hypothesis strategy for conformance entries with a loop."""

from hypothesis import strategies as st

from tests.conformance.entry import Entry, Input

# Each gives [batch, feature] from `A`, which has those dims, and `B`, which may lack some.
LAYERS = [
    "tanh(A + B)",
    "A * sigmoid(B)",
    "A / (1 + square(B))",
    "(log(abs(A) + 1) - B) / N",
    "where(step_index() % 2 == 0, A, B)",
    "A",
    "softmax(A) + reduce_mean(A, axis=feature)",
    '{class: linear, from: [A, "A * B"], out_dim: feature, activation: tanh}',
    "{class: layer_norm, from: A}",
    "{class: lstm, from: A, out_dim: feature}",
    "{class: gru, from: A, out_dim: feature}",
    "{class: conv, from: A, size: 2, padding: causal, out_dim: feature}",
    "{class: self_attention, from: A, heads: 1, causal: true}",
    "{class: cross_attention, from: A, memory: y, heads: 1}",
    "cumsum(tanh(A))",
    "A + positional_encoding(A)",
    "dot(softmax(dot(A, x, reduce=feature), axis=time), x, reduce=time)",
    "{class: cell, from: A}",
    "{class: cell, from: A, repeat: 2}",
    "{class: subnetwork, network: {output: tanh(A + inner), inner: {class: rec, "
    'axis: feature, network: {output: "rec_unstack(A + 0) * prev:output + 1"}}}}',
    "{class: subnetwork, network: {output: 'reduce_sum(inner, axis=other)', inner: "
    "{class: rec, axis: other, network: {v: A * rec_unstack(y), output: prev:v}}}}",
]
SOURCES = [
    "rec_unstack(x, axis=time, fill=1)",
    "rec_unstack(y, axis=other, fill=0)",
    "tanh(start)",
]
NARROW = ["cos(step_index())", "gain", "reduce_sum(start)", "0.5"]
INITIALS = ["0", "0.5", "start", "gain"]
HEADS = [
    "axis: time",
    "axis: time, direction: -1",
    "axis: other",
    "axis: hidden",
    "end: step_index() >= length(y), max_steps: length(x)",
]
CELL = """
    modules:
      cell:
        inputs: [v]
        network:
          output: {class: linear, from: v + prev:output, out_dim: feature, activation: tanh}
"""


@st.composite
def loops(draw):
    count, head = draw(st.integers(2, 6)), draw(st.sampled_from(HEADS))
    # Zero only in a row that takes no step: there the division must leave no trace.
    divisor = {"axis: other": "length(y)", "axis: hidden": "2"}.get(head, "length(x)")
    lines = [f"s{n}: {text}" for n, text in enumerate(SOURCES)]
    lines += [f"n{n}: {text}" for n, text in enumerate(NARROW)]
    wide = [f"s{n}" for n in range(len(SOURCES))]
    narrow = [f"n{n}" for n in range(len(NARROW))]
    states = [f"prev:h{n}" for n in range(count)] + ["prev:s0"]
    for n in range(count):
        first = draw(st.sampled_from(wide[::-1]) | st.sampled_from(states))
        second = draw(st.sampled_from(wide + narrow + states + ["prev:n0"]))
        text = draw(st.sampled_from(LAYERS)).replace("A", first).replace("B", second)
        text = text.replace("N", divisor)
        initial = draw(st.sampled_from(INITIALS))
        state = f"initial: {initial}, shape: [batch, feature]"
        lines += [f"f{n}: {text}", f"h{n}: {{class: copy, from: f{n}, {state}}}"]
        wide.append(f"h{n}")
    lines.append(f"output: {wide[-1]}")
    return entry_for(head, lines, peek=draw(st.sampled_from(wide + narrow)))


def entry_for(head, lines, peek):
    network = [
        "gain: {class: variable, shape: [feature]}",
        "loop:",
        "  class: rec",
        *(f"  {option}" for option in head.split(", ")),
        "  network:",
        *(f"    {line}" for line in lines),
        f"peek: loop.{peek}",
    ]
    return Entry(
        "generated",
        network="\n".join(network),
        preamble=CELL,
        inputs={
            "x": Input(),
            "y": Input("batch, other, feature"),
            "start": Input("batch, feature"),
        },
        lengths={"time": (3, 0, 1), "other": (2, 3, 0)},
        expected=dict.fromkeys(["loop", "peek"]),
    )
