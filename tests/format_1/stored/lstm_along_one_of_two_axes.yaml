dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, other, feature], dtype: float32}

network:
  y: {class: lstm, from: x, out_dim: 2, axis: time, direction: -1}
outputs: [y]
