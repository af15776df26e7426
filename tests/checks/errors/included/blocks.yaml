modules:
  block:
    inputs: [x]
    network:
      output: {class: linear, from: x, out_dim: model}
