dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  hidden: relu(x)
  a: hiden + 1
  b: x * feature
  c: base:x
  d: prev:hidden
  e: zero.inner
  zero: x * 0
  block: {class: subnetwork, network: {norm: x}}
  f: block.nrom
  g: block
  stack: {class: relu, from: x, repeat: 2}
  output: stack.2
