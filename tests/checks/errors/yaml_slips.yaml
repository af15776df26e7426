dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: {class: copy, from: dropout(x, rate=0.1)}
  b: {class: copy, from: [prev: a]}
  c: !!str x
  a: x
  output: a + b + c
