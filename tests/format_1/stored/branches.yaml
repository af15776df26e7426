dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  routed:
    class: if_else
    cond: length(x) > 2
    then: {output: {class: linear, from: x, out_dim: feature}}
    else: {output: tanh(x)}
  filled: {class: if, cond: length(x) < 4, then: {output: x * x}, default: -x}
  whole:
    class: cond
    cond: not training()
    then: {output: 2 * x}
    else: {output: x + 1}

outputs: [routed, filled, whole]
