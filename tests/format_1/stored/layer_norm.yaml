dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, vocab], dtype: float32}

network:

  layer: {class: layer_norm, from: x + 1}
  bare: {class: layer_norm, from: x, axis: heads, epsilon: 0.5,
         scale: false, bias: false}
  rms: {class: rms_norm, from: x + 1}

outputs: [layer, bare, rms]
