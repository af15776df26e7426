dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  a: {class: lstm, from: x, units: hidden, bidirectional: true, dropout: 0.1}
  b: {class: conv, from: x, filters: 2, kernel_size: 3, strides: 2, with_bias: false}
  c: {class: self_attention, from: x, num_heads: 2}
  d: {class: linear, from: x, in_features: 4, out_dim: 2}
  e: {class: python, from: x, function: "mine:f", eps: 0.1}
  output: pool(x, mode=max, pool_size=2)
