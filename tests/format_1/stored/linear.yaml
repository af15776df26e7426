dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  row: {shape: [batch, feature], dtype: float32}
  flipped: {shape: [time, batch, feature], dtype: float32}

network:

  plain: {class: linear, from: x, out_dim: hidden}
  bare: {class: linear, from: row, out_dim: 5, bias: false}
  squashed: {class: linear, from: flipped, out_dim: 2, activation: tanh}
  joined: {class: linear, from: [x, plain], out_dim: 1}
  spread: {class: linear, from: "expand(x, dim=1)", out_dim: 2}

outputs: [spread, plain, bare, squashed, joined]
