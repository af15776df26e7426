dims: {time: dynamic}
inputs: {x: {shape: [batch, 3]}, scalar: {shape: []}}
network:
  output: range(time) + scalar
