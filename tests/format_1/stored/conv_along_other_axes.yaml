dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, vocab, heads], dtype: float32}

network:

  image: {class: conv, from: x + 1, out_dim: 3, axes: [time, vocab],
          size: [3, 2], stride: [2, 3], padding: [same, valid]}
  turned: {class: conv, from: x, out_dim: 4, axes: [vocab, time], size: 2,
           dilation: [2, 1], padding: same, groups: 2}
  static: {class: conv, from: x, out_dim: 5, size: 3, axis: vocab}

outputs: [image, turned, static]
