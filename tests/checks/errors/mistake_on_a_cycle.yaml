dims: {time: dynamic, f: 8, state: 14}
inputs: {x: {shape: [batch, time, f]}}
network:
  output:
    class: rec
    axis: time
    network:
      s: {class: lstm, from: [rec_unstack(x), prev:output], out_dim: state}
      output: {class: cross_attention, from: s, memory: x, heads: 4}
