description: The layer of Llama (Touvron et al. 2023) and of the models that follow it.

modules:
  llama_layer:
    description: >
      Causal self-attention with rotary positions, and a gated feed-forward network,
      for a loop or a whole sequence. It equals `LlamaDecoderLayer` of transformers.
    inputs: [x]
    params:
      heads: 8
      kv_heads: null
      head_dim: null
      ff_dim: 4 * dim_of(x)
      rotary_base: 10000
      rotary_factors: null
      qk_norm: none
      att_bias: false
      output_bias: att_bias
      ff_bias: false
      activation: swish
      att_dropout: 0
      epsilon: 1e-5
    network:
      att_norm: {class: rms_norm, from: x, epsilon: epsilon}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        kv_heads: kv_heads
        head_dim: head_dim
        bias: att_bias
        output_bias: output_bias
        dropout: att_dropout
        causal: true
        position: rotary
        rotary_base: rotary_base
        rotary_factors: rotary_factors
        qk_norm: qk_norm
      after_att: x + att
      ff_norm: {class: rms_norm, from: after_att, epsilon: epsilon}
      gate: {class: linear, from: ff_norm, out_dim: ff_dim, bias: ff_bias, activation: activation}
      up: {class: linear, from: ff_norm, out_dim: dim_of(gate), bias: ff_bias}
      down: {class: linear, from: gate * up, out_dim: dim_of(x), bias: ff_bias}
      output: after_att + down
