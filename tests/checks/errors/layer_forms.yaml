dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: [x, x]
  b: {clas: linear, from: x}
  c: {from: x}
  d: {class: [linear], from: x}
  e: {class: lineaar, from: x}
  f: {class: copy, from: {class: relu, from: x}}
  g: {class: relu}
  h: {class: add, from: [x, x, x]}
  i: {class: relu, from: x, network: {output: x}}
  j: {class: subnetwork}
  k: {class: relu, from: x, initial: 1}
  x: relu(a)
  output: a.inner
