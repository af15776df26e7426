dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  grid: {shape: [batch, time, other, feature], dtype: float32}
  counts: {shape: [batch, time], dtype: int32}

network:

  final: last(x + 1)
  inner: last(grid, axis=other)
  outer: last(grid, axis=time)
  count: last(counts)

outputs: [final, inner, outer, count]
