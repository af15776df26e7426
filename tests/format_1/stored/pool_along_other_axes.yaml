dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, other, vocab], dtype: float32}

network:

  inner: pool(x, mode=max, size=2, padding=same, axis=other)
  static: pool(x, mode=average, size=4, stride=2, padding=same, axis=vocab)
  both: {class: pool, from: x, mode: max, size: 2, axes: [time, vocab]}

outputs: [inner, static, both]
