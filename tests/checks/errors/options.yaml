dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: {class: linear, from: x}
  b: {class: linear, from: x, n_out: 3}
  c: {class: linear, from: x, out_dim: featuer}
  d: {class: linear, from: x, out_dim: 0, bias: no}
  e: {class: linear, from: x, out_dim: time}
  f: {class: linear, from: x, out_dim: 2, activation: rleu}
  g: {class: linear, from: x, out_dim: 2, weight_init: normal(std=1)}
  h: {class: linear, from: x, out_dim: feature / 2}
  i: {class: linear, from: x, out_dim: feature * 0.5}
  j: {class: linear, from: x, out_dim: tanh(2)}
  k: {class: pool, from: x, mode: mx, size: 2}
  l: {class: dropout, from: x, rate: 1 / 0}
  output: {class: lstm, from: x, out_dim: 2, direction: 2}
