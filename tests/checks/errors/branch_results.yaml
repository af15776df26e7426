dims: {time: dynamic, feature: 3}
inputs:
  x: {shape: [batch, time, feature]}
  chosen: {shape: [batch], dtype: bool}
network:
  dims: {class: if_else, cond: chosen, then: {output: x}, else: {output: last(x)}}
  dtypes: {class: cond, cond: training(), then: {output: x}, else: {output: x > 0}}
  wide_default: {class: if, cond: chosen, then: {output: last(x)}, default: x}
  one_sided: {class: if_else, cond: chosen, then: {a: x, b: x}, else: {a: x}}
  short_default: {class: if, cond: chosen, then: {a: x, b: x}, default: {a: 0}}
  own_steps:
    class: if
    cond: chosen
    then:
      output: {class: rec, end: output > 2, max_steps: 5, network: {output: step_index()}}
    default: 0
outputs:
  dims: dims
  dtypes: dtypes
  wide_default: wide_default
  one_sided: one_sided.b
  short_default: short_default.b
  own_steps: own_steps
