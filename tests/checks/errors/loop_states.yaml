dims: {time: dynamic, other: dynamic, feature: 3, hidden: 4, vocab: 6}
inputs:
  x: {shape: [batch, time, feature]}
  y: {shape: [batch, other, feature]}
  start: {shape: [batch, hidden]}
  labels: {shape: [batch, other], sparse: vocab}
network:
  wrong_initial:
    class: rec
    axis: time
    network:
      mixed: rec_unstack(x) + prev:output
      output: {class: tanh, from: mixed, initial: start}
  wrong_shape:
    class: rec
    axis: time
    network:
      output: {class: eval, expr: "reduce_sum(prev:output) + rec_unstack(x)", shape: [batch, hidden]}
  wrong_dtype:
    class: rec
    axis: time
    network:
      output: {class: eval, expr: prev:output or step_index() > 2, initial: 0.5}
  growing:
    class: rec
    axis: time
    network:
      output: concat(rec_unstack(x), prev:output)
  unsettled:
    class: rec
    axis: time
    network:
      output: tanh(prev:output)
  featureless:
    class: rec
    axis: time
    network:
      output: softmax(prev:output + 1)
  moving_initial:
    class: rec
    axis: time
    network:
      x_t: rec_unstack(x)
      output: {class: eval, expr: prev:output + x_t, initial: x_t}
  outer_product:
    class: rec
    axis: time
    network:
      wide: prev:output + start
      output: wide + rec_unstack(x)
  forgotten_prev:
    class: rec
    axis: time
    network:
      output: output + rec_unstack(x)
outputs:
  - wrong_initial
  - wrong_shape
  - wrong_dtype
  - growing
  - unsettled
  - featureless
  - moving_initial
  - outer_product
  - forgotten_prev
