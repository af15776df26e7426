dims: {time: dynamic, mel: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  a: {class: cond, cond: training, then: {output: x}, else: {output: x}}
  b: {class: rec, axis: time, network: {s: rec_unstack(x), output: prev(s)}}
  c: x if x else x
  d: {class: lstm, from: x, out_dim: mel, direction: backward, initial_output: 1}
  e: {class: rec, from: x, unit: lstm}
  f: {class: rec, axis: time, end: true, network: {output: x}}
  g: {class: cond, cond: training(), then: {h: x}, else: {h: x}}
  i: {class: subnetwork, from: i, network: {output: data + 1}}
  output: g.then.h
