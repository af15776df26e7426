inputs: {x: {shape: [batch, 3]}}
network:
  output: {class: linear, from: x, out_dim: 2, activation: dim_of(x)}
