description: >
  Letters to phonemes: two bidirectional LSTM layers, and an LSTM decoder with dot-product
  attention (Luong et al. 2015, arXiv:1508.04025). The context does not feed back into the
  decoder's LSTM, so training attends for all steps at once.

dims:
  time: dynamic
  label_time: dynamic
  alphabet: 27  # a to z, and the apostrophe
  vocab: 40     # the end label, and 39 phonemes
  embed: 32
  hidden: 64
  state: 128
  key: 64
  readout: 128

inputs:
  letters: {shape: [batch, time], sparse: alphabet}
  phonemes: {shape: [batch, label_time], sparse: vocab}

modules:
  blstm:
    inputs: [x]
    network:
      fw: {class: lstm, from: x, out_dim: hidden}
      bw: {class: lstm, from: x, out_dim: hidden, direction: -1}
      output: {class: layer_norm, from: [fw, bw]}

network:
  embed: {class: embedding, from: letters, out_dim: embed, weight_init: normal(stddev=1)}
  encoder: {class: blstm, from: embed, repeat: 2}
  keys: {class: linear, from: encoder, out_dim: key, bias: false}
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: embed, weight_init: normal(stddev=1)}
      state: {class: lstm, from: embed, out_dim: state}
      query: {class: linear, from: state, out_dim: key}
      weights: softmax(dot(query, keys, reduce=key) / sqrt(size(key)), axis=time)
      context: dot(weights, encoder, reduce=time)
      readout: {class: linear, from: [state, context], out_dim: readout, activation: relu}
      logits: {class: linear, from: readout, out_dim: vocab}
      output:
        class: choice
        from: log_softmax(logits)
        target: phonemes
        initial: 0
        end_label: 0
        max_steps: 2 * length(letters) + 10  # "w" has seven phonemes

outputs:
  alignment: decoder.weights

losses:
  ce: {class: cross_entropy, from: decoder.logits, target: phonemes}
