dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
modules:
  block:
    inputs: [v]
    network:
      spare: tanh(v)
      sometimes: sigmoid(v)
      output: relu(v)
network:
  first: {class: block, from: x}
  second: {class: block, from: first.sometimes, repeat: 2}
  idle: {class: block, from: x}
  follows_idle: idle + 1
  owner: {class: linear, from: x, out_dim: 2}
  y: x * 2
  z: {class: linear, from: second, out_dim: 2, weights_of: owner}
outputs: {y: z + 1}
