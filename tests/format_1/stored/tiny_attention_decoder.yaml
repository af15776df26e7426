description: 'An LSTM decoder with additive attention and weight feedback, after Zeyer et al. 2018 (arXiv:1805.03294).
  Its loop has three cycles: through the context, the summed weights and the label.

  '
dims: {time: dynamic, label_time: dynamic, mfcc: 4, hidden: 8, key: 6, vocab: 5}
inputs:
  data:
    shape: [batch, time, mfcc]
  labels:
    shape: [batch, label_time]
    sparse: vocab
network:
  fw: {class: lstm, from: data, out_dim: hidden}
  bw: {class: lstm, from: data, out_dim: hidden, direction: -1}
  encoder:
    class: pool
    from: [fw, bw]
    mode: max
    size: 4
    padding: same
  keys: {class: linear, from: encoder, out_dim: key}
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: 'prev:output', out_dim: 128}
      state:
        class: lstm
        from: [embed, 'prev:context']
        out_dim: hidden
      query: {class: linear, from: state, out_dim: key, bias: false}
      feedback: {class: linear, from: 'prev:summed_weights', out_dim: key, bias: false}
      energy: {class: linear, from: tanh(keys + query + feedback), out_dim: 1, bias: false}
      weights: softmax(energy, axis=time)
      summed_weights: prev:summed_weights + weights
      context: dot(squeeze(weights), encoder, reduce=time)
      logits:
        class: linear
        from: [state, embed, context]
        out_dim: vocab
      output: {class: choice, from: log_softmax(logits), target: labels, initial: 0, end_label: 0, max_steps: length(encoder)}
outputs: {logits: decoder.logits, alignment: squeeze(decoder.weights)}
losses:
  ce: {class: cross_entropy, from: decoder.logits, target: labels}
