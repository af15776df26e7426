dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: {class: relu, from: x, repeat: 0}
  b: {class: relu, from: x, repeat: 1000000}
  c: {class: relu, from: x, shared: true}
  d: {class: relu, repeat: 2}
  output: {class: linear, from: x, out_dim: 4, repeat: 2, shared: true}
