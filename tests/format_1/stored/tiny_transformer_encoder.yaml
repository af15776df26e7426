description: A small pre-norm Transformer encoder (Vaswani et al. 2017, arXiv:1706.03762) that tags tokens.
params: {num_layers: 1, drop: 0.1}
dims: {time: dynamic, vocab: 5, tags: 4, model: 16, heads: 2, ff: 4 * model}
modules:
  encoder_layer:
    inputs: [x]
    network:
      self_att_norm: {class: layer_norm, from: x}
      self_att: {class: self_attention, from: self_att_norm, heads: heads}
      after_att: x + dropout(self_att, rate=drop)
      ff_norm: {class: layer_norm, from: after_att}
      hidden: {class: linear, from: ff_norm, out_dim: ff, activation: gelu}
      project: {class: linear, from: hidden, out_dim: model}
      output: after_att + dropout(project, rate=drop)
inputs:
  tokens:
    shape: [batch, time]
    sparse: vocab
  labels:
    shape: [batch, time]
    sparse: tags
network:
  embedding: {class: embedding, from: tokens, out_dim: model}
  positioned: sqrt(size(model)) * embedding + positional_encoding(embedding)
  encoder: {class: encoder_layer, from: positioned, repeat: num_layers}
  norm: {class: layer_norm, from: encoder}
  logits: {class: linear, from: norm, out_dim: tags}
outputs: {log_probs: log_softmax(logits)}
losses:
  ce: {class: cross_entropy, from: logits, target: labels, smoothing: 0.1}
