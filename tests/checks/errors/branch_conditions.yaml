dims: {time: dynamic, feature: 3}
inputs:
  x: {shape: [batch, time, feature]}
  chosen: {shape: [batch], dtype: bool}
network:
  scalar_for_rows: {class: if_else, cond: training(), then: {output: x}, else: {output: -x}}
  scalar_for_if: {class: if, cond: training(), then: {output: x}}
  rows_for_scalar: {class: cond, cond: chosen, then: {output: x}, else: {output: -x}}
  elementwise: {class: if_else, cond: x > 0, then: {output: x}, else: {output: -x}}
  number: {class: if, cond: length(x), then: {output: x}}
  no_condition: {class: if, then: {output: x}}
  no_else: {class: if_else, cond: chosen, then: {output: x}}
  spare_else: {class: if, cond: chosen, then: {output: x}, else: {output: -x}}
  spare_default: {class: if_else, cond: chosen, then: {output: x}, else: {output: x}, default: 0}
  with_from: {class: if, from: x, cond: chosen, then: {output: x}}
  output: x
