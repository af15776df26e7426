dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  a: {class: blstm, from: x, out_dim: hidden}
  b: {class: BiGRU, from: x, out_dim: hidden}
  c: {class: Dense, from: x, out_dim: hidden}
  output: max_pool1d(x)
