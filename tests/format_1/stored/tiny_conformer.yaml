description: A Conformer encoder (Gulati et al. 2020, arXiv:2005.08100) with a CTC loss.
params: {num_layers: 1, drop: 0.1}
dims: {time: dynamic, label_time: dynamic, mel: 4, channels: 4, model: 16, heads: 2, ff: 4 * model, vocab: 5}
modules:
  subsampling:
    inputs: [x]
    network:
      image: expand(x, dim=1)
      conv0:
        class: conv
        from: image
        axes: [time, mel]
        size: [3, 3]
        stride: [2, 2]
        padding: same
        out_dim: channels
        activation: relu
      conv1:
        class: conv
        from: conv0
        axes: [time, mel]
        size: [3, 3]
        stride: [2, 2]
        padding: same
        out_dim: channels
        activation: relu
      flat: merge_dims(conv1, axes=[mel, channels])
      output: {class: linear, from: flat, out_dim: model}
  feed_forward:
    inputs: [x]
    network:
      norm: {class: layer_norm, from: x}
      hidden: {class: linear, from: norm, out_dim: ff, activation: swish}
      project: {class: linear, from: 'dropout(hidden, rate=drop)', out_dim: model}
      output: dropout(project, rate=drop)
  convolution:
    inputs: [x]
    network:
      norm: {class: layer_norm, from: x}
      gates: {class: linear, from: norm, out_dim: 2 * model}
      depthwise: {class: conv, from: glu(gates), size: 32, padding: same, groups: model, out_dim: model}
      batch_norm: {class: batch_norm, from: depthwise}
      project: {class: linear, from: swish(batch_norm), out_dim: model}
      output: dropout(project, rate=drop)
  conformer_block:
    inputs: [x]
    network:
      ff1: {class: feed_forward, from: x}
      after_ff1: x + 0.5 * ff1
      self_att_norm: {class: layer_norm, from: after_ff1}
      self_att: {class: self_attention, from: self_att_norm, heads: heads, position: relative}
      after_att: after_ff1 + dropout(self_att, rate=drop)
      conv: {class: convolution, from: after_att}
      after_conv: after_att + conv
      ff2: {class: feed_forward, from: after_conv}
      output: {class: layer_norm, from: after_conv + 0.5 * ff2}
inputs:
  data:
    shape: [batch, time, mel]
  labels:
    shape: [batch, label_time]
    sparse: vocab
network:
  subsample: {class: subsampling, from: data}
  encoder: {class: conformer_block, from: subsample, repeat: num_layers}
  logits: {class: linear, from: encoder, out_dim: vocab + 1}
outputs: {log_probs: log_softmax(logits)}
losses:
  ctc: {class: ctc, from: logits, target: labels}
