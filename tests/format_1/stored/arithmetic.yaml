dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  p: {shape: [batch, time, feature], dtype: float32}
  row: {shape: [batch, feature], dtype: float32}

network:
  add_y: x + row
  subtract_y: row - x
  multiply_y: x * p
  divide_y: x / p
  floor_divide_y: x // p
  modulo_y: x % p
  power_y: p ** x
  logaddexp_y: logaddexp(x, row)
  negative_y: -x
  minimum_y: minimum(x, row)
  maximum_y: maximum(x, 0.5)
outputs: [add_y, subtract_y, multiply_y, divide_y, floor_divide_y, modulo_y, power_y, logaddexp_y, negative_y, minimum_y, maximum_y]
