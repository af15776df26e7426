dims:
  time: dynamic
  other: dynamic
  vocab: 2
  classes: 3
inputs:
  x: {shape: [batch, time, classes], dtype: float32}
  labels: {shape: [batch, other], sparse: vocab}
  keep: {shape: [batch], dtype: bool}

network:

  output: x
losses:

  plain: {class: ctc, from: x, target: labels}
  first: {class: ctc, from: x + 1, target: labels, blank: 0}
  masked: {class: ctc, from: x, target: labels, mask: keep, scale: 0.5}
