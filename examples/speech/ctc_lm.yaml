description: Searches CTC's scores with a language model of characters, which it also trains.
include: netgen:language_models

dims: {time: dynamic, label_time: dynamic, vocab: 32}

inputs:
  log_probs: {shape: [batch, time, vocab]}
  labels: {shape: [batch, label_time], sparse: vocab}
  lm_scale: {shape: []}
  label_reward: {shape: []}

network:
  decoder:
    class: rec
    axis: label_time
    network:
      lm:
        class: lstm_lm
        from: prev:output
        vocab: vocab
        num_layers: 1
        embed_dim: 32
        hidden_dim: 256
        dropout: 0.3
      output:
        class: choice
        from: log_probs
        topology: ctc
        blank: 0
        end_label: 0  # the language model also starts from it
        label_score: lm_scale * log_softmax(lm) + label_reward
        target: labels

outputs: [decoder.lm]

losses:
  lm: {class: cross_entropy, from: decoder.lm, target: labels}
