"""A way to write each class, with blanks for what it reads.

`A`, `B` and `C` are tensors or numbers. `AXIS` is a dim of `A`, and `AXES` some of them.
"""

import re


def doubling(**_):
    import tensorflow as tf

    class Doubling(tf.Module):
        def __call__(self, x, *lens):
            return x if x.dtype == tf.bool else x + x

    return Doubling()


def _forms(text):
    return re.split(r"\s*(?:\n|;)\s*", text.strip())


# On small multiples of a quarter, these give the same bits in each mode.
EXACT = _forms("""
    A + B; A - B; A * B; A + B + C; -A; abs(A); square(A); A ** 2; relu(A); relu6(A)
    minimum(A, B); maximum(A, B); where(A, B, C); not A; A and B; A or B
    copy(A); stop_gradient(A); leaky_relu(A, slope=0.5); {class: eval, expr: A}
    clip(A, min=-1, max=2); clip(A, min=0.5); clip(A, max=1e10)
    cast(A, dtype=float32); one_hot(A, dim=3); isin(A, values=[0, 2])
    reduce_sum(A, axis=AXES); reduce_max(A, axis=AXES); reduce_min(A, axis=AXES)
    reduce_any(A, axis=AXES); reduce_all(A, axis=AXES); last(A, axis=AXIS)
    dot(A, B); dot(A, B, reduce=[]); dot(A, A, reduce=AXES)
    gather(A, position=B, axis=AXIS); concat(A, B); concat(A, A, axis=AXIS)
    cumsum(A); cumsum(A, axis=AXIS, exclusive=true, reverse=true)
    reverse_sequence(A, axis=AXIS); length(A, axis=AXIS)
    reverse_sequence(A, axis=AXIS, lengths=clip(min(B, length(A, axis=AXIS)), min=0))
    expand(A, dim=1); expand(A, dim=feature); expand(A, dim=other); squeeze(A)
    transpose(A, axes=AXES); merge_dims(A, axes=AXES); copy_dim(A, axis=AXIS)
    split_dims(A, axis=AXIS, dims=[-1, 2]); split(A, axis=AXIS, parts=2, index=1)
    slice(A, axis=AXIS, start=1); slice(A, axis=AXIS, start=-2, step=2)
    pad(A, axis=AXIS, padding=[1, 2], value=1); resize(A, axis=AXIS, to=other)
    window(A, axis=AXIS, size=2, padding=same); maxout(A, axis=AXIS)
    pool(A, mode=max, size=2, stride=1, padding=same, axes=AXES)
    rec_unstack(A, axis=AXIS, fill=1); rec_unstack(A); range(time); range(feature)
    {class: variable, shape: [feature]}; constant(2, shape=[time], dtype=int64)
    {class: python, from: A, function: "tensorflow:identity"}
    dropout(A, rate=0.5); dropout(A, rate=0.5, axes=AXES); spec_augment(A)
    dropout(A, rate=0.5, per_row=false); last(history(A), axis=time)
    {class: python_module, from: A, module: "tests.targets.modes.layer_forms:doubling"}
""")
# These jump, so they read only exact values: rounding could move any other across.
JUMPING = _forms("""
    A == B; A != B; A < B; A <= B; A > B; A >= B; not A > B; where(A > B, B, C)
    A // (abs(B) + 1); A % (abs(B) + 1); A // -2; A % -2
    sign(A); floor(A); ceil(A); round(A)
    cast(A, dtype=int32); cast(A, dtype=int64); cast(A, dtype=bool)
    cast(abs(A) % 4, sparse=vocab); ctc_greedy_decode(A)
    argmax(A, axis=AXIS); argmin(A, axis=AXIS); max(keep_top(A, k=2, axis=AXIS), -9)
""")
ROUNDING = _forms("""
    A / (abs(B) + 1); A / 2; (abs(A) + 1) ** -1; 2 ** clip(A, min=-2, max=2)
    logaddexp(A, B); gelu(A); gelu_tanh(A); swish(A); mish(A); elu(A); selu(A)
    softplus(A); softsign(A); sigmoid(A); log_sigmoid(A); tanh(A); sin(A); cos(A)
    exp(-abs(A)); log(abs(A) + 1); log1p(abs(A)); sqrt(abs(A) + 1); rsqrt(abs(A) + 1)
    softmax(A, axis=AXIS); log_softmax(A, axis=AXIS); glu(A, axis=AXIS)
    reduce_mean(A, axis=AXES); reduce_logsumexp(A, axis=AXES)
    l2_normalize(A, axis=AXIS, epsilon=0.3); positional_encoding(A)
    pool(A, mode=average, size=3, stride=2, padding=same, axis=AXIS)
    {class: linear, from: A, out_dim: feature}; {class: embedding, from: A, out_dim: 2}
    {class: positional_embedding, from: A, max_length: 3}
    {class: prelu, from: A, axis: AXIS}
    {class: layer_norm, from: A, axis: AXIS, epsilon: 0.5}
    {class: rms_norm, from: A, epsilon: 0.5}; {class: batch_norm, from: A, epsilon: 0.5}
    {class: group_norm, from: A, groups: 1, axes: AXES, epsilon: 0.5}
    {class: conv, from: A, out_dim: 2, size: 2, padding: causal}
    {class: conv, from: A, out_dim: 2, size: 2, padding: same, axes: AXES}
    {class: transposed_conv, from: A, out_dim: 2, size: 2, axis: AXIS}
    {class: lstm, from: A, out_dim: 2}; {class: gru, from: A, out_dim: 2, axis: AXIS}
    {class: rnn, from: A, out_dim: 2}
    {class: self_attention, from: A, heads: 1, causal: true}
    {class: cross_attention, from: B, memory: A, heads: 1, axis: AXIS}
    {class: self_attention, from: A, heads: 1, causal: true, mask: query - key <= B}
    random_normal(like=A); random_uniform(shape=[feature])
    stft(A, size=2, stride=1, axis=AXIS); mel_filterbank(A, out_dim=2)
""")
LOSSES = _forms("""
    {class: loss, from: A}; {class: loss, from: A, mask: B}
    {class: mse, from: A, target: B}; {class: cross_entropy, from: A, target: B / 2}
    {class: cross_entropy, from: A, target: argmax(A), smoothing: 0.25}
""")
NUMBERS = _forms("""
    0; 1; 3; -2; 0.5; -1.0; true; false; whole; real; agreed; whole * real; not agreed
    size(feature); length(x, axis=feature)
    constant(2); constant(1, dtype=int32); constant(1, dtype=int64); constant(true)
    size(time); length(y); training()
""")


def filled(form, **blanks):
    return re.sub(r"\b(A|B|C|AXIS|AXES)\b", lambda blank: blanks[blank[0]], form)
