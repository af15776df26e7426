dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  fw: {class: lstm, from: x, out_dim:hidden}
  bw: {class: lstm, from: x, out_dim: hidden, direction:-1}
  output: {class:linear, from: [fw, bw], out_dim: 2}
