dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  output: {class: linear, from:[x, x], out_dim: 2}
