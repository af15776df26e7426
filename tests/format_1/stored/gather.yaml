dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  where_to: {shape: [batch, other], dtype: int32}
  labels: {shape: [batch, time], sparse: feature}

network:

  frames: gather(x + 1, position=where_to)
  second: gather(x + 1, position=1)
  column: gather(x, position=2, axis=feature)
  chosen: gather(x, position=labels)
  shuffled: gather(x, position=labels, axis=time)
  looked_up: gather(constant([5, 6, 7]), position=labels, axis=3)

outputs: [frames, second, column, chosen, shuffled, looked_up]
