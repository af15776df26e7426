dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  z: {shape: [batch, heads, vocab], dtype: float32}

network:

  fw: {class: gru, from: x, out_dim: hidden}
  bw: {class: gru, from: x + 1, out_dim: 2, direction: -1, bias: false}

outputs: [fw, bw]
