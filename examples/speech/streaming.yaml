description: A small recogniser of characters that looks at most 175 ms ahead.
include: [netgen:log_mel, netgen:conformer]

params: {chunk: 4, history: 8, drop: 0.15}
dims: {time: dynamic, label_time: dynamic, model: 128, characters: 28}

inputs:
  audio: {shape: [batch, time]}
  labels: {shape: [batch, label_time], sparse: characters}

modules:
  block:
    inputs: [x]
    network:
      att_norm: {class: layer_norm, from: x}
      att:
        class: self_attention
        from: att_norm
        heads: 4
        position: rotary
        mask: key // chunk <= query // chunk and key // chunk >= query // chunk - history
      after_att: x + dropout(att, rate=drop)
      conv: {class: conformer_convolution, from: after_att, kernel_size: 9, padding: causal, dropout: drop}
      ff: {class: transformer_feed_forward, from: after_att + conv, ff_dim: 2 * model, dropout: drop}
      output: after_att + conv + ff

network:
  mel: {class: log_mel, from: audio, mel: 40, max_frequency: 3900, floor: 1e-6}
  norm: {class: batch_norm, from: mel}
  masked: spec_augment(norm, frames_per_time_mask=60, max_time_width=8, max_feature_width=6)
  subsample: {class: conv, from: masked, out_dim: model, size: 3, stride: 2, padding: same, activation: relu, repeat: 2}
  encoder: {class: block, from: subsample, repeat: 3}
  final_norm: {class: layer_norm, from: encoder}
  logits: {class: linear, from: final_norm, out_dim: characters + 1}

outputs:
  text: ctc_greedy_decode(logits)

losses:
  ctc: {class: ctc, from: logits, target: labels}
