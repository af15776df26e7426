# The broken layer is a state, which must not earn an error of its own.
dims: {time: dynamic, feature: 3}
inputs:
  x: {shape: [batch, time, feature]}
network:
  output:
    class: rec
    axis: time
    network:
      h: {class: linear, from: [rec_unstack(x), prev:output], out_dim: feature}
      output: 1 – h
