dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  i: {shape: [batch, time, feature], dtype: int32}

network:

  best: one_hot(argmax(i))
  worst: argmin(i)
  peak: argmax(i - 9.0, axis=time)
  dip: argmin(i + 9, axis=time)
  some: reduce_any(i < 1, axis=time)
  every: reduce_all(i > 0, axis=time)
  count: sum(i > 0)
  average: mean(i)
  top: reduce_max(i - 9, axis=time)

outputs: [best, worst, peak, dip, some, every, count, average, top]
