dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
params: {tap: encoder.1, far: 3}
network:
  encoder: {class: lstm, from: x, out_dim: hidden, repeat: 3}
  a: encoder.-1
  b: encoder[far]
  c: relu(tap)
  d: encoder.tap
  output: encoder.far
