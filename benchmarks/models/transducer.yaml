dims: {time: dynamic, label_time: dynamic, hidden: 256, vocab: 500}
inputs:
  frames: {shape: [batch, time, hidden]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: label_time + 1
    network:
      embed: {class: embedding, from: prev:output, out_dim: hidden}
      predictor: {class: lstm, from: embed, out_dim: hidden}
      logits: {class: linear, from: tanh(frames + predictor), out_dim: vocab + 1}
      output:
        class: choice
        from: log_softmax(logits)
        topology: transducer
        max_labels_per_frame: 2
        target: pad(labels, padding=[0, 1])
outputs: [decoder.logits]
