dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
modules:
  block: {inputs: [v], network: {output: relu(v)}}
network:
  a: b + x
  b: relu(c)
  c: a * 2
  self_fed: self_fed + 1
  through: {class: block, from: through}
  output: a + self_fed + through
