dims: {time: dynamic, other: dynamic, feature: 3, hidden: 4, vocab: 6}
inputs:
  x: {shape: [batch, time, feature]}
  y: {shape: [batch, other, feature]}
  start: {shape: [batch, hidden]}
  labels: {shape: [batch, other], sparse: vocab}
network:
  no_axis: {class: rec, network: {output: step_index()}}
  no_limit: {class: rec, end: output > 2, network: {output: step_index()}}
  backwards: {class: rec, end: output > 2, max_steps: 5, direction: -1, network: {output: step_index()}}
  wide_end: {class: rec, end: output > 2, max_steps: 5, network: {output: prev:output + start}}
  wide_limit: {class: rec, end: output > 2, max_steps: start, network: {output: step_index()}}
  over_rows: {class: rec, axis: batch, network: {output: step_index()}}
  other_axis: {class: rec, axis: time, network: {output: rec_unstack(y)}}
  too_short: {class: rec, axis: hidden, network: {output: "rec_unstack(x, axis=feature)"}}
  bad_fill: {class: rec, axis: time, network: {output: "rec_unstack(labels, axis=other, fill=0.5)"}}
  bad_label: {class: rec, axis: time, network: {output: "rec_unstack(labels, axis=other, fill=6)"}}
  future: {class: rec, axis: time, network: {output: last(rec_unstack(x))}}
  outside: rec_unstack(x)
  no_loop: prev:no_loop + x
  bad_start:
    class: rec
    axis: other
    network:
      label: {class: rec_unstack, from: labels, initial: 6}
      output: {class: embedding, from: prev:label, out_dim: hidden}
  wrong_target:
    class: rec
    axis: time
    network:
      logits: {class: linear, from: start, out_dim: vocab}
      output: {class: choice, from: log_softmax(logits), target: labels}
outputs: [no_axis, no_limit, backwards, wide_end, wide_limit, over_rows, other_axis, too_short, bad_fill, bad_label, future, outside, no_loop, bad_start, wrong_target]
