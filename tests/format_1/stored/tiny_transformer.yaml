description: 'A Transformer (Vaswani et al. 2017, arXiv:1706.03762), with the norm before each sub-layer.
  The decoder is written once, as a loop: it trains in parallel and searches step by step.

  '
params: {num_layers: 1, drop: 0.1}
dims: {time: dynamic, label_time: dynamic, source_vocab: 5, vocab: 5, model: 16, heads: 2, ff: 4 * model}
modules:
  embed_tokens:
    inputs: [tokens]
    network:
      embed: {class: embedding, from: tokens, out_dim: model}
      scaled: embed * sqrt(size(model))
      output: dropout(scaled + positional_encoding(scaled), rate=drop)
  feed_forward:
    inputs: [x]
    network:
      norm: {class: layer_norm, from: x}
      hidden: {class: linear, from: norm, out_dim: ff, activation: relu}
      project: {class: linear, from: hidden, out_dim: model}
      output: x + dropout(project, rate=drop)
  encoder_layer:
    inputs: [x]
    network:
      norm: {class: layer_norm, from: x}
      self_attn: {class: self_attention, from: norm, heads: heads}
      attended: x + dropout(self_attn, rate=drop)
      output: {class: feed_forward, from: attended}
  decoder_layer:
    inputs: [x, memory]
    network:
      norm: {class: layer_norm, from: x}
      self_attn: {class: self_attention, from: norm, heads: heads, causal: true}
      attended: x + dropout(self_attn, rate=drop)
      cross_norm: {class: layer_norm, from: attended}
      cross_attn: {class: cross_attention, from: cross_norm, memory: memory, heads: heads}
      informed: attended + dropout(cross_attn, rate=drop)
      output: {class: feed_forward, from: informed}
inputs:
  source:
    shape: [batch, time]
    sparse: source_vocab
  labels:
    shape: [batch, label_time]
    sparse: vocab
network:
  source_embed: {class: embed_tokens, from: source}
  encoder: {class: encoder_layer, from: source_embed, repeat: num_layers}
  memory: {class: layer_norm, from: encoder}
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embed_tokens, from: 'prev:output'}
      layers:
        class: decoder_layer
        from: [embed, memory]
        repeat: num_layers
      norm: {class: layer_norm, from: layers}
      logits: {class: linear, from: norm, out_dim: vocab}
      output: {class: choice, from: log_softmax(logits), target: labels, initial: 0, end_label: 0, max_steps: 3
          * length(source)}
outputs: {logits: decoder.logits}
losses:
  ce: {class: cross_entropy, from: decoder.logits, target: labels, smoothing: 0.1}
