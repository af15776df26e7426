"""What is particular to the RETURNN target. Our own model is the reference for these."""

from tests.conformance.entry import Entry, Input

LABELS = {"x": Input(), "labels": Input("batch, other", sparse="vocab")}
BLOCK = """
modules:
  block:
    inputs: [x]
    params: {gain: 1.0}
    network:
      mix: {class: linear, from: x, out_dim: dim_of(x)}
      output: x + gain * tanh(mix)
  shrink:
    inputs: [x, y]
    network:
      wide: {class: linear, from: x, out_dim: 5}
      output: pool(wide, mode=average, size=2, padding=same) + reduce_sum(y, axis=[other, feature])
"""


def case(name, outputs, network, **options):
    options.setdefault("lengths", {"time": (5, 2, 1, 3), "other": (2, 3, 4, 1)})
    return Entry(name, network, dict.fromkeys(outputs.split()), **options)


def decoder(name, choice, axis="other", frame="last(x)", **options):
    network = f"""
    decoder:
      class: rec
      axis: {axis}
      network:
        embed: {{class: embedding, from: prev:label, out_dim: hidden}}
        cell: {{class: rnn, from: [embed, "{frame}"], out_dim: hidden}}
        logits: {{class: linear, from: cell, out_dim: vocab}}
        label: {{class: choice, from: log_softmax(3 * logits), {choice}}}
    logits: decoder.logits
    """
    return case(name, "logits", network, **{"inputs": LABELS, **options})


CASES = [
    case(
        "shared weights",
        "again tied untied deep frozen moved partly",
        """
        first: {class: block, from: x}
        again: {class: block, from: first, weights_of: first, gain: 0.5}
        embed: {class: embedding, from: labels, out_dim: feature, trainable: false}
        tied: {class: linear, from: embed, out_dim: vocab, weights_of: embed}
        head: {class: linear, from: x, out_dim: vocab}
        back: {class: embedding, from: labels, out_dim: feature, weights_of: head}
        untied: dot(last(back), x) + reduce_sum(head)
        deep: {class: block, from: x, repeat: 3, shared: true}
        frozen: {class: block, from: x, trainable: false}
        moved: {class: linear, from: x, out_dim: feature, checkpoint_name: old, repeat: 2}
        stack: {class: block, from: x, repeat: 3}
        partly: stack.0.mix + stack.1
        """,
        inputs=LABELS,
        preamble=BLOCK,
    ),
    case(
        "dims that leave modules",
        "both ways",
        """
        one: {class: shrink, from: [x, y]}
        two: {class: shrink, from: [x, y], repeat: 2}
        both: one + pool(reduce_sum(x), mode=max, size=2, padding=same)
        ways: two + pool(reduce_sum(x), mode=max, size=4, padding=same)
        """,
        inputs={"x": Input(), "y": Input("batch, other, feature")},
        preamble=BLOCK,
    ),
    case(
        "repeats with further inputs",
        "chained written",
        """
        chained: {class: gated, from: [x, tanh(x)], repeat: 3}
        written:
          class: subnetwork
          from: [x, 2 * x]
          inputs: [a, b]
          repeat: 3
          network: {output: sin(a) * b}
        """,
        preamble="modules: {gated: {inputs: [a, b], network: {output: sin(a) - b}}}",
    ),
    case(
        "names that mean something to RETURNN",
        "end loop h",
        """
        data: {class: linear, from: source, out_dim: feature}
        größe: {class: linear, from: data, out_dim: feature}
        _none: {class: linear, from: größe, out_dim: feature}
        output: {class: gru, from: _none, out_dim: feature}
        end: {class: model, from: output}
        loop:
          class: rec
          axis: time
          network:
            end: {class: linear, from: rec_unstack(source) + prev:end, out_dim: feature}
            data: tanh(end)
            output: data
        h_tanh: sigmoid(source)
        h: {class: linear, from: tanh(h_tanh), out_dim: 2}
        """,
        inputs={"source": Input()},
        preamble="modules: {model: {inputs: [data], network: {output: 2 * data}}}",
    ),
    case(
        "cond",
        "first second phase",
        """
        route:
          class: cond
          cond: reduce_sum(gain) > 0
          then:
            y: {class: linear, from: x, out_dim: hidden}
            z: {class: block, from: x}
          else:
            y: {class: linear, from: tanh(x), out_dim: hidden}
            z: 1.5
        gain: {class: variable, shape: [feature]}
        first: route.y
        second: route.z
        phase: {class: cond, cond: training(), then: {output: x}, else: {output: 2 * x}}
        """,
        preamble=BLOCK,
    ),
    case(
        "windows",
        "spread grouped strided",
        """
        image: expand(x, dim=heads)
        spread: {class: conv, from: image, axis: feature, size: 2, dilation: 2, out_dim: 4}
        grouped:
          {class: conv, from: image, axes: [feature, time], size: 2, padding: same,
           groups: 2, out_dim: 4}
        short: {class: conv, from: x, size: 2, out_dim: hidden}
        strided: {class: conv, from: short, size: 3, stride: 2, padding: causal, groups: 4, out_dim: 8}
        """,
    ),
    case(
        "cells",
        "projected zoned unbiased steps",
        """
        projected:
          {class: lstm, from: x, out_dim: heads, cell_dim: hidden, peepholes: true,
           cell_clip: 0.4, hidden_clip: 0.1, direction: -1, forget_bias_init: 1.0}
        zoned: {class: lstm, from: x, out_dim: hidden, cell_zoneout: 0.2, hidden_zoneout: 0.3}
        loop:
          class: rec
          axis: time
          network:
            x_t: rec_unstack(x)
            a:
              {class: lstm, from: [x_t, prev:output], out_dim: hidden, nonlinearity: relu,
               hidden_zoneout: 0.1, zoneout_result: false}
            output: {class: gru, from: a, out_dim: heads}
        steps: loop
        unbiased: {class: rnn, from: x, out_dim: hidden, bias: false}
        """,
    ),
    case(
        "attention as steps",
        "relative clipped rotary",
        """
        loop:
          class: rec
          axis: time
          network:
            h: {class: linear, from: rec_unstack(x), out_dim: hidden}
            fed: h + prev:b
            a: {class: self_attention, from: h, heads: 2, causal: true, position: relative}
            b:
              {class: self_attention, from: fed, heads: 2, causal: true, position: clipped,
               max_distance: 2, mask: query - key < 3}
            c: {class: self_attention, from: h, heads: 2, kv_heads: 1, causal: true, position: rotary}
        relative: loop.a
        clipped: loop.b
        rotary: loop.c
        """,
    ),
    decoder(
        "search with other end labels",
        "target: labels, initial: 1, end_label: [2, 4], max_steps: 2 * length(x)",
    ),
    decoder(
        "search with length normalization",
        "target: labels, end_label: 3, max_steps: 6, length_normalization: 0.7",
    ),
    decoder(
        "search with a computed target",
        "target: 'pad(labels, padding=[0, 1])', end_label: 0, max_steps: length(x)",
        axis="dim_of(pad(labels, padding=[0, 1]), axis=other)",
    ),
    decoder(
        "search along an axis",
        "target: labels",
        axis="time",
        frame="rec_unstack(x)",
        inputs={"x": Input(), "labels": Input("batch, time", sparse="vocab")},
    ),
    case(
        "search in a loop with end",
        "free",
        """
        free:
          class: rec
          end: output == 3
          max_steps: length(x) + 1
          network:
            scores: {class: linear, from: [one_hot(prev:output), last(x)], out_dim: vocab}
            output: {class: choice, from: log_softmax(scores)}
        """,
    ),
]

# These run with the training flag set.
IN_TRAINING = [
    case(
        "batch statistics",
        "frames rows wide fixed phase",
        """
        frames: {class: batch_norm, from: x, momentum: 0.3}
        rows: {class: batch_norm, from: last(x)}
        wide: {class: batch_norm, from: 'expand(x, dim=heads) * range(heads)', axis: feature}
        fixed: {class: batch_norm, from: x, trainable: false}
        phase: {class: cond, cond: training(), then: {output: x}, else: {output: 2 * x}}
        """,
    ),
]
