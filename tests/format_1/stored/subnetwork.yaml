dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  block:
    class: subnetwork
    network:
      inner: {class: linear, from: x, out_dim: feature}
      output: x + tanh(inner)
  peek: 2 * block.inner
  named:
    class: subnetwork
    from: [x, block]
    inputs: [a, b]
    network: {output: a - 2 * b}

outputs: [block, peek, named]
