"""Each class that streams gives what it gives on the whole sequence, and no later."""

import pytest

from tests.planning.streaming.feeding import (
    HEAD,
    assert_prompt,
    assert_streams,
    random_rows,
    streaming_model,
)

CONV = "{class: conv, from: x, out_dim: f, %s}"
UP = "{class: transposed_conv, from: x, out_dim: f, %s}"
ATT = "{class: self_attention, from: x, heads: 2, %s}"
LOOP = "{class: rec, axis: time, network: {%s}}"
STFT = "stft(reduce_sum(x, axis=f), %s)"
# Every frame depends on all that it reads, so that `assert_prompt` can tell.
PROMPT = [
    "x * speaker",
    CONV % "size: 3, padding: causal",
    CONV % "size: 4, padding: same, stride: 2",
    CONV % "size: 3, dilation: 2, stride: 3",
    CONV % "size: 2, padding: [5, 4], groups: 4",
    CONV % "size: 1, stride: 3",
    '{class: conv, from: "expand(x, dim=2)", out_dim: 3, size: 3, axes: [f, time], padding: same}',
    UP % "size: 2",
    UP % "size: 5, stride: 2",
    UP % "size: 5, stride: 2, padding: same",
    UP % "size: 4, stride: 3, padding: causal",
    UP % "size: 2, stride: 3, padding: [4, 2]",
    UP % "size: 3, stride: 1, padding: [0, 3]",
    "pool(x, mode=average, size=3, stride=2, padding=[4, 2])",
    "pool(x, mode=average, size=3, stride=1, padding=causal)",
    "window(x, size=3, stride=2, padding=same)",
    "slice(x, start=2, stop=-3, step=2)",
    "pad(x, padding=[2, 3], value=7)",
    "split_dims(x, axis=time, dims=[-1, 3])",
    "merge_dims(x, axes=[time, f])",
    "x + resize(window(x, size=3, padding=[0, 4]), to=time)",
    """
    class: subnetwork
    network:
      down: {class: conv, from: x, out_dim: f, size: 3, stride: 2, padding: same}
      up: {class: transposed_conv, from: down, out_dim: f, size: 4, stride: 2, padding: same}
      output: x + resize(up, to=time)""",
    """
    class: subnetwork
    network:
      chunks: softmax(split_dims(x, axis=time, dims=[-1, 3]), axis=3)
      output: resize(merge_dims(chunks, axes=[time, 3]), to=time)""",
    "cumsum(x, exclusive=true) + cumsum(x)",
    "x + positional_encoding(x) + range(time)",
    "{class: positional_embedding, from: x, max_length: 9, offset: 2}",
    "{class: lstm, from: x, out_dim: f}",
    "{class: lstm, from: x, out_dim: 2, cell_dim: 3, hidden_zoneout: 0.2}",
    '{class: gru, from: "expand(x, dim=2)", out_dim: 3}',
    "{class: rnn, from: x, out_dim: 3}",
    ATT % "mask: abs(query - key) <= 2, position: relative",
    ATT % "mask: query - 3 < key and not key > query, position: rotary",
    ATT % "mask: query // 4 == key // 4, position: clipped, max_distance: 2",
    ATT % "mask: abs((key + 1) // 3 - (query + 1) // 3) < 2, position: learned",
    ATT % 'mask: "key <= max(query, 4) and query - key < 3", kv_heads: 1',
    ATT % "mask: key - key % 4 <= query + 1 and query - key < 9, qk_norm: rms_norm",
    ATT
    % 'mask: abs(key - query) < 3, position: buckets, table: "sin(expand(range(8), dim=2))"',
    '{class: self_attention, from: "expand(x, dim=2)", heads: 1, mask: abs(key - query) < 2}',
    "{class: cross_attention, from: x, memory: context, heads: 2}",
    LOOP % "output: tanh(prev:output + rec_unstack(x)) + step_index()",
    LOOP
    % "output: {class: lstm, from: rec_unstack(x) + prev:output, out_dim: f, initial: speaker}",
    LOOP
    % "output: {class: conv, from: rec_unstack(2 * x), size: 3, padding: causal, out_dim: f}",
    LOOP
    % "output: {class: self_attention, from: rec_unstack(x), heads: 1, causal: true, mask: query - key < 3}",
    "{class: rec, axis: 3, network: {output: {class: eval, expr: prev:output + x}}}",
    '{class: if_else, cond: "reduce_sum(speaker) > 0", then: {output: x}, else: {output: -x}}',
    '{class: cond, cond: training(), then: {output: "x - mean(x, axis=time)"}, else: {output: x}}',
    "{class: batch_norm, from: spec_augment(x)}",
]
BOUNDED = [
    "pool(x, mode=max, size=3, stride=2, padding=[4, 2])",
    "pool(x, mode=max, size=2)",
    "pad(x > 0, padding=1, value=true)",
    "window(argmax(x), size=2)",
    "ctc_greedy_decode(x)",
    "window(ctc_greedy_decode(x, blank=0), size=3, padding=same)",
    STFT % "size=6, stride=2",
    STFT % "size=5, stride=1, fft_size=7, result=complex",
    STFT % "size=4, stride=3, convention=whisper",
    STFT % "size=6, stride=4, convention=librosa",
    "mel_filterbank(%s, out_dim=2)" % (STFT % "size=5, stride=2, convention=returnn"),
    # These come only at the end.
    "concat(last(x), mean(x, axis=time), reduce_max(x, axis=time)) + length(x)",
    "reduce_logsumexp(x, axis=[time, f]) + reduce_min(x, axis=[time, f]) + size(time)",
    "reduce_any(x > 1, axis=time) != reduce_all(x > -1, axis=time)",
    "reduce_sum(pool(x, mode=max, size=2), axis=time) * speaker",
    "2 * speaker",
]
GROWING = [
    ATT % "causal: true, position: relative",
    ATT % "mask: key <= query + 2, position: rotary",
    ATT % "mask: key < 2 or abs(query - key) < 2",
    LOOP
    % "output: {class: self_attention, from: rec_unstack(x), heads: 2, causal: true}",
    "{class: cross_attention, from: context, memory: tanh(x), heads: 2}",
    "argmax(x, axis=time)",
    '{class: rec, axis: other, network: {output: "dot(x, softmax(dot(x, rec_unstack(context)), axis=time), reduce=time)"}}',
]
ROWS = random_rows([23, 0, 1, 9])


def model_of(target, layer):
    return streaming_model(target, f"{HEAD}network:\n  output: {layer}")


@pytest.mark.parametrize("layer", [*PROMPT, *BOUNDED, *GROWING])
@pytest.mark.parametrize(
    "target",
    [
        "torch",
        pytest.param("tensorflow", marks=[pytest.mark.slow, pytest.mark.each_class]),
    ],
)
def test_streamed_is_whole(target, layer):
    assert_streams(model_of(target, layer), ROWS, is_bounded=layer not in GROWING)


@pytest.mark.parametrize("layer", [*PROMPT, *GROWING[:4]])
def test_no_frame_waits_for_nothing(layer):
    assert_prompt(model_of("torch", layer))
