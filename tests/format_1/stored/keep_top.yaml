dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  two: exp(keep_top(x, k=2))
  one: reduce_sum(exp(keep_top(expand(x, dim=heads), p=0.1, axis=feature)), axis=heads)

outputs: [two, one]
