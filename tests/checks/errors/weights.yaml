dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: {class: linear, from: x, out_dim: 2}
  b: {class: linear, from: x, out_dim: 4, weights_of: a}
  c: {class: lstm, from: x, out_dim: 2, weights_of: a}
  d: {class: linear, from: x, out_dim: 2, weights_of: aa}
  e: {class: linear, from: x, out_dim: 2, weights_of: e}
  f: {class: linear, from: x, out_dim: 2, checkpoint_name: a}
  g: {class: linear, from: x, out_dim: 2, checkpoint_name: a/b}
  h: {class: linear, from: x, out_dim: 2, weights_of: a, trainable: false}
  i: {class: linear, from: x, out_dim: 2, weights_of: a.weight}
  output: {class: relu, from: x, weights_of: a}
