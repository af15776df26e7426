dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, other, heads, feature], dtype: float32}

network:

  static: transpose(x, axes=[feature, heads])
  dynamic: transpose(x + 1, axes=[other, time])
  over_heads: sum(static)

outputs: [static, dynamic, over_heads]
