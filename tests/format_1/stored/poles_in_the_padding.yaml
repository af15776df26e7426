dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  p: {shape: [batch, time, feature], dtype: float32}

network:

  after: {class: linear, from: log(p) + rsqrt(p) + 1 / p, out_dim: 2}
  before: {class: linear, from: p, out_dim: 2, bias: false}
  root: sqrt(square(before))

outputs: [after, root]
