dims: {label_time: dynamic, vocab: 5}
inputs:
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  output:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: vocab}
      output: {class: choice, from: log_softmax(embed), target: labels, end_label: 0}
