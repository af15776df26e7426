dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: (x + 1
  b: x ^ 2
  c: x +
  d: clip(min=0, x)
  e: clip(x, min=0, min=1)
  f: x * 1e999
  g: prev:prev:x
  output: x x
