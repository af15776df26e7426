# A branch in a loop whose own options are wrong, or whose condition has no dims yet.
dims: {time: dynamic}
inputs:
  x: {shape: [batch, time]}
network:
  no_axis:
    class: rec
    axis: tiem
    network:
      output: {class: if, cond: rec_unstack(x) > 0, then: {output: 1}, default: 0}
  output:
    class: rec
    axis: time
    network:
      rows: {class: if, cond: prev:output != 0, then: {output: rec_unstack(x)}}
      output: rows + y
