dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  flipped: {shape: [feature, time, batch], dtype: float32}

network:

  same: {class: copy, from: x}
  upright: {class: copy, from: flipped}
  sum: {class: eval, expr: x + 2 * flipped}
  kept: {class: dropout, from: x, rate: 0.5, axes: [feature]}

outputs: [same, upright, sum, kept]
