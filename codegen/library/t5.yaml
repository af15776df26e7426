description: The layers of T5 (Raffel et al. 2020).

modules:
  t5_feed_forward:
    description: A norm and two linear layers, without biases and without the residual.
    inputs: [x]
    params: {ff_dim: 4 * dim_of(x), activation: relu, dropout: 0.1, epsilon: 1e-6}
    network:
      norm: {class: rms_norm, from: x, epsilon: epsilon}
      up: {class: linear, from: norm, out_dim: ff_dim, bias: false, activation: activation}
      down: {class: linear, from: "dropout(up, rate=dropout)", out_dim: dim_of(x), bias: false}
      output: dropout(down, rate=dropout)

  t5_gated_feed_forward:
    description: The same with a gate, as in T5 1.1.
    inputs: [x]
    params: {ff_dim: 4 * dim_of(x), activation: gelu_tanh, dropout: 0.1, epsilon: 1e-6}
    network:
      norm: {class: rms_norm, from: x, epsilon: epsilon}
      gate: {class: linear, from: norm, out_dim: ff_dim, bias: false, activation: activation}
      gated: {class: linear, from: norm, out_dim: dim_of(gate), bias: false}
      down: {class: linear, from: "dropout(gate * gated, rate=dropout)", out_dim: dim_of(x), bias: false}
      output: dropout(down, rate=dropout)

  t5_encoder_layer:
    description: Self-attention with the biases of `table` [buckets, heads], and a feed-forward network.
    inputs: [x, table]
    params:
      heads: 8
      head_dim: 64
      ff_dim: 4 * dim_of(x)
      feed_forward: t5_feed_forward
      activation: relu
      max_bucket_distance: 128
      dropout: 0.1
      epsilon: 1e-6
    network:
      att_norm: {class: rms_norm, from: x, epsilon: epsilon}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        head_dim: head_dim
        scale: 1
        bias: false
        position: buckets
        table: table
        max_bucket_distance: max_bucket_distance
        dropout: dropout
      after_att: x + dropout(att, rate=dropout)
      ff:
        class: feed_forward
        from: after_att
        ff_dim: ff_dim
        activation: activation
        dropout: dropout
        epsilon: epsilon
      output: after_att + ff

  t5_decoder_layer:
    description: The same, but causal and with attention on `memory`, for a loop or a whole sequence.
    inputs: [x, table, memory]
    params:
      heads: 8
      head_dim: 64
      ff_dim: 4 * dim_of(x)
      feed_forward: t5_feed_forward
      activation: relu
      max_bucket_distance: 128
      dropout: 0.1
      epsilon: 1e-6
    network:
      att_norm: {class: rms_norm, from: x, epsilon: epsilon}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        head_dim: head_dim
        scale: 1
        bias: false
        causal: true
        position: buckets
        table: table
        max_bucket_distance: max_bucket_distance
        dropout: dropout
      after_att: x + dropout(att, rate=dropout)
      cross_norm: {class: rms_norm, from: after_att, epsilon: epsilon}
      cross:
        class: cross_attention
        from: cross_norm
        memory: memory
        heads: heads
        head_dim: head_dim
        scale: 1
        bias: false
        dropout: dropout
      after_cross: after_att + dropout(cross, rate=dropout)
      ff:
        class: feed_forward
        from: after_cross
        ff_dim: ff_dim
        activation: activation
        dropout: dropout
        epsilon: epsilon
      output: after_cross + ff
