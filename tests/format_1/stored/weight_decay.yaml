dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:
  hidden: {class: lstm, from: x, out_dim: hidden}
  output: x
losses:

  unit: {class: loss, from: hidden}
  decay: {class: weight_decay, paths: hidden, min_rank: 1, scale: 0.1}
