dims: {time: null, frames: -1, steps: None, mel: 4}
inputs:
  x: {shape: [batch, time, mel]}
  y: {shape: [batch, null, mel]}
  z: {shape: [batch, -1, mel]}
network:
  output: x
