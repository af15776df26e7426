description: The Conformer (Gulati et al. 2020).
include: netgen:transformer

modules:
  conformer_convolution:
    description: >
      A gated, depthwise convolution without the residual. `norm_class` is `batch_norm` or
      `layer_norm`. It equals `ConformerConvolutionV1` of i6_models.
    inputs: [x]
    params: {kernel_size: 31, padding: same, norm_class: batch_norm, dropout: 0.1}
    network:
      norm: {class: layer_norm, from: x}
      up: {class: linear, from: norm, out_dim: 2 * dim_of(x)}
      depthwise:
        class: conv
        from: glu(up)
        size: kernel_size
        padding: padding
        groups: dim_of(x)
        out_dim: dim_of(x)
      depthwise_norm: {class: norm_class, from: depthwise}
      down: {class: linear, from: swish(depthwise_norm), out_dim: dim_of(x)}
      output: dropout(down, rate=dropout)

  conformer_block:
    description: >
      Self-attention and a convolution between two halves of a feed-forward network.
      It equals `ConformerRelPosBlockV1` of i6_models.
    inputs: [x]
    params:
      heads: 8
      ff_dim: 4 * dim_of(x)
      position: relative
      max_distance: 16
      position_dropout: 0
      causal: false
      kernel_size: 31
      conv_padding: same
      conv_norm: batch_norm
      dropout: 0.1
      att_dropout: dropout
    network:
      ff1:
        class: transformer_feed_forward
        from: x
        ff_dim: ff_dim
        activation: swish
        dropout: dropout
      after_ff1: x + 0.5 * ff1
      att_norm: {class: layer_norm, from: after_ff1}
      att:
        class: self_attention
        from: att_norm
        heads: heads
        position: position
        max_distance: max_distance
        position_dropout: position_dropout
        causal: causal
        dropout: att_dropout
      after_att: after_ff1 + dropout(att, rate=dropout)
      conv:
        class: conformer_convolution
        from: after_att
        kernel_size: kernel_size
        padding: conv_padding
        norm_class: conv_norm
        dropout: dropout
      after_conv: after_att + conv
      ff2:
        class: transformer_feed_forward
        from: after_conv
        ff_dim: ff_dim
        activation: swish
        dropout: dropout
      final_norm: {class: layer_norm, from: after_conv + 0.5 * ff2}
      output: final_norm
