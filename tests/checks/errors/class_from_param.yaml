params: {kind: lsmt, count: 3}
dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: {class: kind, from: x}
  output: {class: count, from: x}
