dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, other, feature], dtype: float32}

network:
  sum_one: reduce_sum(x + 1, axis=other)
  sum_all: reduce_sum(x - 1, axis=[feature, time, other])
  mean_one: reduce_mean(x + 1, axis=other)
  mean_all: reduce_mean(x - 1, axis=[feature, time, other])
  max_one: reduce_max(x + 1, axis=other)
  max_all: reduce_max(x - 1, axis=[feature, time, other])
  min_one: reduce_min(x + 1, axis=other)
  min_all: reduce_min(x - 1, axis=[feature, time, other])
  logsumexp_one: reduce_logsumexp(x + 1, axis=other)
  logsumexp_all: reduce_logsumexp(x - 1, axis=[feature, time, other])
outputs: [sum_one, sum_all, mean_one, mean_all, max_one, max_all, min_one, min_all, logsumexp_one, logsumexp_all]
