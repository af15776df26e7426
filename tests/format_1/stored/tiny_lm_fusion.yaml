description: 'A decoder whose search adds the scores of a language model (shallow fusion). Training never
  runs the language model; load its weights with `only="decoder.lm"`.

  '
params: {lm_scale: 0.3}
dims: {time: dynamic, label_time: dynamic, mel: 4, hidden: 16, vocab: 5}
modules:
  language_model:
    inputs: [label]
    network:
      embed: {class: embedding, from: label, out_dim: hidden}
      lstm: {class: lstm, from: embed, out_dim: hidden}
      output: {class: linear, from: lstm, out_dim: vocab, activation: log_softmax}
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
    axis: label_time
    network:
      embed: {class: embedding, from: 'prev:output', out_dim: hidden}
      query: {class: lstm, from: embed, out_dim: hidden}
      context: {class: cross_attention, from: query, memory: encoder, heads: 2}
      logits:
        class: linear
        from: [query, context]
        out_dim: vocab
      lm: {class: language_model, from: 'prev:output', trainable: false}
      output: {class: choice, from: log_softmax(logits) + lm_scale * lm, target: labels, end_label: 0,
        max_steps: length(encoder)}
outputs: {logits: decoder.logits}
losses:
  ce: {class: cross_entropy, from: decoder.logits, target: labels}
