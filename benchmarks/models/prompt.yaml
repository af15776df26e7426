description: A language model with the sizes of SmolLM2-135M.
include: netgen:llama
params: {num_layers: 30}
dims: {time: dynamic, prompt_time: dynamic, model: 576, vocab: 49152}
inputs:
  labels: {shape: [batch, time], sparse: vocab}
  prompt: {shape: [batch, prompt_time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: time
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
      layers: {class: llama_layer, from: embed, repeat: num_layers, heads: 9, kv_heads: 3, ff_dim: 1536}
      norm: {class: rms_norm, from: layers}
      logits: {class: linear, from: norm, out_dim: vocab, bias: false, weights_of: embed}
      output:
        class: choice
        from: log_softmax(logits)
        target: labels
        prefix: prompt
        end_label: 0
        max_steps: 1
outputs:
  logits: decoder.logits
