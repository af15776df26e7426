dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  i: {shape: [batch, time, feature], dtype: int32}
  a: {shape: [batch, time, feature], dtype: bool}

network:
  masked_y: x * a
  shifted_y: i + x
  scaled_y: 0.5 * i
  halved_y: i / 2
  floored_y: i // 3
  remainder_y: i % 3
  compared_y: i < 0.5
outputs: [masked_y, shifted_y, scaled_y, halved_y, floored_y, remainder_y, compared_y]
