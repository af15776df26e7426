description: "A transducer. Its predictor and its joint network are written once, in a loop over labels,\
  \ and give both the full-sum loss and the search over frames.\n"
dims: {time: dynamic, label_time: dynamic, mel: 4, hidden: 16, vocab: 5}
inputs:
  data:
    shape: [batch, time, mel]
  labels:
    shape: [batch, label_time]
    sparse: vocab
network:
  encoder: {class: lstm, from: data, out_dim: hidden}
  decoder:
    class: rec
    axis: label_time + 1
    network:
      embed:
        class: embedding
        from: prev:output
        out_dim: hidden
      predictor: {class: lstm, from: embed, out_dim: hidden}
      logits: {class: linear, from: tanh(encoder + predictor), out_dim: vocab + 1}
      output:
        class: choice
        from: log_softmax(logits)
        topology: transducer
        max_labels_per_frame: 3
        target: pad(labels, padding=[0, 1])
outputs: [encoder]
losses:
  full_sum: {class: transducer, from: decoder.logits, target: labels}
