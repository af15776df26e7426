dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  both: clip(x, min=-0.5, max=0.25)
  leaky: leaky_relu(x, slope=0.2)

outputs: [both, leaky]
