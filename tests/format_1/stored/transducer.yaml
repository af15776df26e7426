dims:
  time: dynamic
  other: dynamic
  vocab: 2
  classes: 3
inputs:
  x: {shape: [batch, time, classes], dtype: float32}
  labels: {shape: [batch, other], sparse: vocab}
  keep: {shape: [batch], dtype: bool}
  history: {shape: [batch, other, classes], dtype: float32}

network:

  predicted: pad(history, axis=other, padding=[1, 0])
  joint: tanh(expand(predicted, dim=time) + x)

  output: x
losses:

  plain: {class: transducer, from: joint, target: labels}
  masked: {class: transducer, from: joint, target: labels, blank: 0, mask: keep}
  monotonic:
    {class: transducer, from: joint, target: labels, monotonic: true, scale: 2}
