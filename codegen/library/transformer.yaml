description: Transformer layers (Vaswani et al. 2017), most with the norm before each part.

modules:
  transformer_feed_forward:
    description: >
      A norm and two linear layers, without the residual.
      It equals `ConformerPositionwiseFeedForwardV1` of i6_models.
    inputs: [x]
    params:
      {ff_dim: 4 * dim_of(x), activation: relu, dropout: 0.1, ff_dropout: dropout, epsilon: 1e-5}
    network:
      norm: {class: layer_norm, from: x, epsilon: epsilon}
      up: {class: linear, from: norm, out_dim: ff_dim}
      hidden: dropout(activation(up), rate=ff_dropout)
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
      ff_dropout: dropout
      key_bias: true
      att_scale: null
      epsilon: 1e-5
    network:
      att_norm: {class: layer_norm, from: x, epsilon: epsilon}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        position: position
        causal: causal
        key_bias: key_bias
        scale: att_scale
        dropout: att_dropout
      after_att: x + dropout(att, rate=dropout)
      ff:
        class: transformer_feed_forward
        from: after_att
        ff_dim: ff_dim
        activation: activation
        dropout: dropout
        ff_dropout: ff_dropout
        epsilon: epsilon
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
      ff_dropout: dropout
      key_bias: true
      att_scale: null
      epsilon: 1e-5
    network:
      att_norm: {class: layer_norm, from: x, epsilon: epsilon}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        position: position
        causal: true
        key_bias: key_bias
        scale: att_scale
        dropout: att_dropout
      after_att: x + dropout(att, rate=dropout)
      cross_norm: {class: layer_norm, from: after_att, epsilon: epsilon}
      cross:
        class: cross_attention
        from: cross_norm
        memory: memory
        heads: heads
        key_bias: key_bias
        scale: att_scale
        dropout: att_dropout
      after_cross: after_att + dropout(cross, rate=dropout)
      ff:
        class: transformer_feed_forward
        from: after_cross
        ff_dim: ff_dim
        activation: activation
        dropout: dropout
        ff_dropout: ff_dropout
        epsilon: epsilon
      output: after_cross + ff

  transformer_post_norm_layer:
    description: An encoder layer with the norm after each part, as in the paper and in BERT.
    inputs: [x]
    params:
      heads: 8
      ff_dim: 4 * dim_of(x)
      activation: relu
      dropout: 0.1
      att_dropout: dropout
      ff_dropout: dropout
      epsilon: 1e-5
    network:
      att: {class: self_attention, from: x, heads: heads, dropout: att_dropout}
      att_norm: {class: layer_norm, from: "x + dropout(att, rate=dropout)", epsilon: epsilon}
      ff:
        class: subnetwork
        network:
          up: {class: linear, from: att_norm, out_dim: ff_dim}
          down: {class: linear, from: "dropout(activation(up), rate=ff_dropout)", out_dim: dim_of(x)}
          norm: {class: layer_norm, from: "att_norm + dropout(down, rate=dropout)", epsilon: epsilon}
          output: norm
      output: ff
