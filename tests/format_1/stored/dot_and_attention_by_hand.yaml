dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  y: {shape: [other, batch, feature], dtype: float32}

network:

  pairs: dot(x + 1, y)
  total: dot(x + 1, x + 2, reduce=[time, feature])
  outer: dot(last(x), sum(y), reduce=[])

  source: copy_dim(x)
  query: {class: linear, from: x, out_dim: hidden}
  key: {class: linear, from: source, out_dim: hidden}
  q: split_dims(query, dims=[heads, -1])
  k: split_dims(key, dims=[heads, -1])
  weights: softmax(dot(q, k) / sqrt(2), axis=source.time)
  context: dot(weights, k, reduce=source.time)
  attended: merge_dims(context, axes=[heads, dim_of(k)])

outputs: [pairs, total, outer, attended]
