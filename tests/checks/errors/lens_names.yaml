dims: {time: dynamic}
inputs:
  x: {shape: [batch, time]}
  x_lens: {shape: [batch]}
network: {y: x, y_lens: x_lens}
outputs: [y, y_lens]
