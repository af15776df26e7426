dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
modules:
  inner:
    inputs: [v]
    network:
      hidden: {class: linear, from: v, out_dim: other}
      output: v + hidden
  outer:
    inputs: [v]
    network:
      typo: rleu(v)
      output: {class: inner, from: v}
network:
  first: {class: outer, from: x}
  output: {class: outer, from: x, repeat: 3}
