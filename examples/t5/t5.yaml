description: T5 (Raffel et al. 2020), with the sizes of google-t5/t5-small.
params: {num_layers: 6, drop: 0.1, max_steps: 40}
dims: {time: dynamic, label_time: dynamic, vocab: 32128, model: 512, heads: 8, ff: 2048}
inputs:
  source: {shape: [batch, time], sparse: vocab}
  target: {shape: [batch, label_time], sparse: vocab}
modules:
  attend:
    inputs: [x, table]
    params: {causal: false}
    network:
      norm: {class: rms_norm, from: x, epsilon: 1e-6}
      att: {class: self_attention, from: norm, heads: heads, scale: 1, bias: false, dropout: drop,
            causal: causal, position: buckets, table: table}
      output: x + dropout(att, rate=drop)
  feed_forward:
    inputs: [x]
    network:
      norm: {class: rms_norm, from: x, epsilon: 1e-6}
      up: {class: linear, from: norm, out_dim: ff, bias: false, activation: relu}
      down: {class: linear, from: "dropout(up, rate=drop)", out_dim: model, bias: false}
      output: x + dropout(down, rate=drop)
  encoder_layer:
    inputs: [x, table]
    network: {own: {class: attend, from: [x, table]}, output: {class: feed_forward, from: own}}
  decoder_layer:
    inputs: [x, table, memory]
    network:
      own: {class: attend, from: [x, table], causal: true}
      norm: {class: rms_norm, from: own, epsilon: 1e-6}
      cross: {class: cross_attention, from: norm, memory: memory, heads: heads, scale: 1, bias: false, dropout: drop}
      output: {class: feed_forward, from: "own + dropout(cross, rate=drop)"}
network:
  embed: {class: embedding, from: source, out_dim: model}
  table: {class: variable, shape: [32, heads]}
  layers: {class: encoder_layer, from: ["dropout(embed, rate=drop)", table], repeat: num_layers}
  norm: {class: rms_norm, from: layers, epsilon: 1e-6}
  encoded: dropout(norm, rate=drop)
  decoder:
    class: rec
    axis: label_time
    network:
      embedded: {class: embedding, from: prev:output, out_dim: model, weights_of: embed}
      table: {class: variable, shape: [32, heads]}
      layers: {class: decoder_layer, from: ["dropout(embedded, rate=drop)", table, encoded], repeat: num_layers}
      norm: {class: rms_norm, from: layers, epsilon: 1e-6}
      logits: {class: linear, from: "dropout(norm, rate=drop) / sqrt(size(model))", out_dim: vocab, bias: false, weights_of: embed}
      output: {class: choice, from: log_softmax(logits), target: target, end_label: 1, max_steps: max_steps}
outputs: {logits: decoder.logits}
losses: {ce: {class: cross_entropy, from: decoder.logits, target: target}}
