dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [time, feature, batch], dtype: float32}
  n: {shape: [batch], dtype: int64}

network:

  backwards: reverse_sequence(x)
  flipped: reverse_sequence(x, axis=feature)
  some: reverse_sequence(x, axis=feature, lengths=n)
  most: reverse_sequence(x, lengths=max(length(x) - 1, 0))
  so_far: cumsum(x)
  to_come: cumsum(x + 1, reverse=true, exclusive=true)
  counted: cumsum(x > 0, axis=feature)

outputs: [backwards, flipped, some, most, so_far, to_come, counted]
