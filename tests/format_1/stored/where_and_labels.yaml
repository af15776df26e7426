dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  i: {shape: [batch, time], dtype: int32}
  labels: {shape: [batch, time], sparse: vocab}

network:

  picked: where(i > 0, x, 2 * x)
  filled: where(x > 0, 1, x)
  numbers: where(i > 0, 1, 0.5)
  kept: one_hot(where(i > 0, labels, 5))
  cut: cast(3 * x, dtype=int32)
  flags: cast(i, dtype=bool)
  marks: one_hot(i, dim=heads)
  position: cast(range(time), sparse=vocab)
  embedded: {class: embedding, from: position, out_dim: 2}
  special: isin(labels, values=[0, 4, 2])

outputs: [picked, filled, numbers, kept, cut, flags, marks, embedded, special]
