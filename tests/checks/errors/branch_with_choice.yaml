dims: {time: dynamic, vocab: 3}
inputs:
  labels: {shape: [batch, time], sparse: vocab}
  chosen: {shape: [batch], dtype: bool}
network:
  output:
    class: if
    cond: chosen
    then:
      output:
        class: rec
        axis: time
        network:
          scores: {class: embedding, from: prev:output, out_dim: vocab}
          output: {class: choice, from: scores, target: labels}
