dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, vocab], dtype: float32}
  y: {shape: [batch, time, vocab], dtype: float32}
  labels: {shape: [batch, time], sparse: vocab}

network:

  output: x
losses:

  plain: {class: loss, from: x * x + 1}
  masked: {class: loss, from: exp(x), mask: labels > 1, scale: 0.25}
  number: {class: loss, from: last(x), mask: last(y) > 0}
  mse: {class: mse, from: x + 1, target: y}
  part: {class: mse, from: x, target: last(y), mask: y > 0.1, scale: 3}
  ce: {class: cross_entropy, from: x, target: labels}
  moved: {class: cross_entropy, from: x, target: 6 - (labels + 1) % 7}
  smooth:
    class: cross_entropy
    from: x
    target: labels
    smoothing: 0.1
    mask: labels != 2
    scale: 0.5
  soft: {class: cross_entropy, from: x, target: softmax(y), smoothing: 0.2}
