dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  h: {class: lstm, from: x, out_dim: hidden}
   output: {class: linear, from: h, out_dim: 2}
