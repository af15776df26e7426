description: facebook/wav2vec2-base-960h.
dims: {time: dynamic, channels: 512, model: 768, vocab: 32}
inputs:
  input_values: {shape: [batch, time]}
modules:
  layer:
    inputs: [x]
    network:
      att: {class: self_attention, from: x, heads: 12}
      att_norm: {class: layer_norm, from: x + att}
      up: {class: linear, from: att_norm, out_dim: 4 * model, activation: gelu}
      down: {class: linear, from: up, out_dim: model}
      output: {class: layer_norm, from: att_norm + down}
network:
  first: {class: conv, from: "expand(input_values, dim=1)", out_dim: channels, size: 10, stride: 5, bias: false}
  first_norm: {class: group_norm, from: first, groups: size(channels)}
  wide: {class: conv, from: gelu(first_norm), out_dim: channels, size: 3, stride: 2, bias: false, activation: gelu, repeat: 4}
  narrow: {class: conv, from: wide, out_dim: channels, size: 2, stride: 2, bias: false, activation: gelu, repeat: 2}
  feature_norm: {class: layer_norm, from: narrow}
  projection: {class: linear, from: feature_norm, out_dim: model}
  positions: {class: conv, from: projection, out_dim: model, size: 128, groups: 16, padding: [64, 63], activation: gelu}
  norm: {class: layer_norm, from: projection + positions}
  layers: {class: layer, from: norm, repeat: 12}
  logits: {class: linear, from: layers, out_dim: vocab}
outputs: [logits]
