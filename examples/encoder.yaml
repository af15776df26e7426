params: {depth: 4}
dims: {time: dynamic, model: 256}
inputs:
  x: {shape: [batch, time, model]}
modules:
  block:
    inputs: [x]
    network:
      h: {class: lstm, from: x, out_dim: model}
      output: x + dropout(h, rate=0.1)
network:
  output: {class: block, from: x, repeat: depth}
