dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, vocab], dtype: float32}

network:

  y: {class: batch_norm, from: x, epsilon: 4}

outputs: [y]
