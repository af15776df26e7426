dims: {feature: 3}
inputs: {x: {shape: [batch, feature]}}
modules:
  block:
    inputs: [x]
    dims:
      unused: dim_of(x) - 6
      used: dim_of(x) / 2
    network:
      a: {class: linear, from: x, out_dim: used}
      output: {class: linear, from: x, out_dim: used}
network:
  output: {class: block, from: x}
