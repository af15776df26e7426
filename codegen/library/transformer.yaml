description: Transformer layers (Vaswani et al. 2017), with the norm before each part.

modules:
  transformer_feed_forward:
    description: >
      A norm and two linear layers, without the residual.
      It equals `ConformerPositionwiseFeedForwardV1` of i6_models.
    inputs: [x]
    params: {ff_dim: 4 * dim_of(x), activation: relu, dropout: 0.1}
    network:
      norm: {class: layer_norm, from: x}
      up: {class: linear, from: norm, out_dim: ff_dim}
      hidden: dropout(activation(up), rate=dropout)
      down: {class: linear, from: hidden, out_dim: dim_of(x)}
      output: dropout(down, rate=dropout)

  transformer_encoder_layer:
    description: Self-attention and a feed-forward network. If `causal`, it may stand in a loop.
    inputs: [x]
    params:
      heads: 8
      ff_dim: 4 * dim_of(x)
      activation: relu
      position: none
      causal: false
      dropout: 0.1
      att_dropout: dropout
    network:
      att_norm: {class: layer_norm, from: x}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        position: position
        causal: causal
        dropout: att_dropout
      after_att: x + dropout(att, rate=dropout)
      ff:
        class: transformer_feed_forward
        from: after_att
        ff_dim: ff_dim
        activation: activation
        dropout: dropout
      output: after_att + ff

  transformer_decoder_layer:
    description: >
      Causal self-attention, attention on `memory` and a feed-forward network, for a loop
      or a whole sequence. It equals `TransformerDecoderBlockV1` of i6_models.
    inputs: [x, memory]
    params:
      heads: 8
      ff_dim: 4 * dim_of(x)
      activation: relu
      position: none
      dropout: 0.1
      att_dropout: dropout
    network:
      att_norm: {class: layer_norm, from: x}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        position: position
        causal: true
        dropout: att_dropout
      after_att: x + dropout(att, rate=dropout)
      cross_norm: {class: layer_norm, from: after_att}
      cross:
        class: cross_attention
        from: cross_norm
        memory: memory
        heads: heads
        dropout: att_dropout
      after_cross: after_att + dropout(cross, rate=dropout)
      ff:
        class: transformer_feed_forward
        from: after_cross
        ff_dim: ff_dim
        activation: activation
        dropout: dropout
      output: after_cross + ff
