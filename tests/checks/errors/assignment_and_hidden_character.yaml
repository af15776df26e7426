dims: {time: dynamic, mel=8, hidden: 4}
inputs: {x: {shape: [batch, 3]}}
network:
  output: {class: linear​, from: x, out_dim: hidden}
