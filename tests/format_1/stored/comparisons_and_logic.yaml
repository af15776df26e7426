dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  i: {shape: [batch, time, feature], dtype: int32}
  j: {shape: [batch, time, feature], dtype: int32}
  a: {shape: [batch, time, feature], dtype: bool}
  b: {shape: [batch, time, feature], dtype: bool}

network:
  equal_y: i == j
  not_equal_y: i != j
  less_y: i < j
  less_equal_y: i <= j
  greater_y: i > j
  greater_equal_y: i >= j
  logical_and_y: a and b
  logical_or_y: a or b
  logical_not_y: not a
outputs: [equal_y, not_equal_y, less_y, less_equal_y, greater_y, greater_equal_y, logical_and_y, logical_or_y, logical_not_y]
