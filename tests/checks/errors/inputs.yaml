dims: {time: dynamic, other: dynamic, half: time // 2}
inputs:
  a: [batch]
  b: {dtype: int32}
  c: {shape: [batch], dtype: flaot32}
  d: {shape: [batch, tiem]}
  e: {shape: [time]}
  f: {shape: [batch, half]}
  g: {shape: [batch], sparse: time}
  h: {shape: [batch, time, time]}
  training: {shape: []}
  lambda: {shape: []}
network: {output: a}
