dims: {time: dynamic, label_time: dynamic, vocab: 5}
inputs:
  x: {shape: [batch, time, vocab]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  output:
    class: rec
    axis: label_time
    network:
      logits: {class: linear, from: one_hot(prev:output), out_dim: vocab}
      output: {class: choice, from: logits, target: labels, end_label: 0, max_steps: 9}
losses:
  ce: {class: cross_entropy, from: softmax(output.logits), target: labels}
  ctc: {class: ctc, from: x, target: labels, blank: 0}
