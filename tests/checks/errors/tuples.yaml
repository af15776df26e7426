dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  a: {class: pool, from: x, mode: max, size: (2, 2)}
  b: {class: pool, from: x, mode: max, size: 2, padding: [(1, 1)]}
  output: pool(a + b, mode=max, size=(2, 2))
