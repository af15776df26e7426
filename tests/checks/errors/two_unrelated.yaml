dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: {class: linear, from: y, out_dim: 2}
  b: softmax(x, axis=other)
  output: a + b
