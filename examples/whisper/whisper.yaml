description: >
  Whisper-tiny (Radford et al. 2022, arXiv:2212.04356): 30 seconds of log-mel features to text.
  The decoder is written once, as a loop: it scores given tokens in parallel and searches step
  by step.

params:
  num_layers: 4
  max_tokens: 448
  start_of_transcript: 50258
  end_of_text: 50257
  # Search never chooses these: symbols that are not speech, and the tokens of the prompt.
  suppressed: [
    1, 2, 7, 8, 9, 10, 14, 25, 26, 27, 28, 29, 31, 58, 59, 60, 61, 62, 63, 90, 91, 92, 93, 359,
    503, 522, 542, 873, 893, 902, 918, 922, 931, 1350, 1853, 1982, 2460, 2627, 3246, 3253, 3268,
    3536, 3846, 3961, 4183, 4667, 6585, 6647, 7273, 9061, 9383, 10428, 10929, 11938, 12033, 12331,
    12562, 13793, 14157, 14635, 15265, 15618, 16553, 16604, 18362, 18956, 20075, 21675, 22520,
    26130, 26161, 26435, 28279, 29464, 31650, 32302, 32470, 36865, 42863, 47425, 49870, 50254,
    50258, 50358, 50359, 50360, 50361, 50362
  ]
  # Nor does it begin with a space, or end at once.
  suppressed_first: [220, 50257]

dims:
  time: dynamic
  prompt_time: dynamic
  label_time: dynamic
  mel: 80
  vocab: 51865
  model: 384
  heads: 6
  ff: 4 * model

inputs:
  features: {shape: [batch, time, mel]}
  prompt: {shape: [batch, prompt_time], sparse: vocab}  # for search: language, task, ...
  tokens: {shape: [batch, label_time], sparse: vocab}   # all after `start_of_transcript`

modules:
  feed_forward:
    inputs: [x]
    network:
      norm: {class: layer_norm, from: x}
      hidden: {class: linear, from: norm, out_dim: ff, activation: gelu}
      project: {class: linear, from: hidden, out_dim: model}
      output: x + project

  encoder_layer:
    inputs: [x]
    network:
      norm: {class: layer_norm, from: x}
      self_attn: {class: self_attention, from: norm, heads: heads, key_bias: false}
      ff: {class: feed_forward, from: x + self_attn}
      output: ff

  decoder_layer:
    inputs: [x, memory]
    network:
      norm: {class: layer_norm, from: x}
      self_attn: {class: self_attention, from: norm, heads: heads, key_bias: false, causal: true}
      attended: x + self_attn
      cross_norm: {class: layer_norm, from: attended}
      cross_attn:
        {class: cross_attention, from: cross_norm, memory: memory, heads: heads, key_bias: false}
      ff: {class: feed_forward, from: attended + cross_attn}
      output: ff

network:
  encoder:
    class: subnetwork
    network:
      conv1: {class: conv, from: features, out_dim: model, size: 3, padding: same, activation: gelu}
      conv2:
        {class: conv, from: conv1, out_dim: model, size: 3, stride: 2, padding: same, activation: gelu}
      # Sinusoids, but the published ones are rounded, so they are loaded and not computed.
      positions: {class: positional_embedding, from: conv2, max_length: 1500, trainable: false}
      layers: {class: encoder_layer, from: conv2 + positions, repeat: num_layers}
      norm: {class: layer_norm, from: layers}
      output: norm
  ids: range(vocab)
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
      positions: {class: positional_embedding, from: embed, max_length: max_tokens}
      layers: {class: decoder_layer, from: [embed + positions, encoder], repeat: num_layers}
      norm: {class: layer_norm, from: layers}
      logits: {class: linear, from: norm, out_dim: vocab, bias: false, weights_of: embed}
      allowed: where(isin(ids, values=suppressed), -1e30, logits)
      allowed_first: where(isin(ids, values=suppressed_first), -1e30, allowed)
      is_first: step_index() == length(prompt)
      output:
        class: choice
        from: log_softmax(where(is_first, allowed_first, allowed))
        target: tokens
        initial: start_of_transcript
        prefix: prompt
        end_label: end_of_text
        max_steps: max_tokens - 1 - length(prompt)

outputs:
  logits: decoder.logits
