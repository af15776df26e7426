dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  labels: {shape: [batch, time], sparse: vocab}

network:

  backwards: reverse_sequence(labels)
  decoder:
    class: rec
    axis: time
    network:
      embed: {class: embedding, from: prev:output, out_dim: hidden}
      logits: {class: linear, from: embed, out_dim: vocab}
      output:
        class: choice
        from: log_softmax(logits)
        target: labels
        prefix: backwards
        end_label: 1
        max_steps: 7
        length_normalization: 0.5
  logits: decoder.logits

outputs: [decoder, logits]
