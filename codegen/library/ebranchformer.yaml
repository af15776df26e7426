description: The E-Branchformer (Kim et al. 2022).
include: netgen:transformer

modules:
  ebranchformer_gating:
    description: >
      The local branch: half of a hidden layer, convolved, gates the other half.
      It equals `ConvolutionalGatingMLPV1` of i6_models.
    inputs: [x]
    params: {hidden_dim: 6 * dim_of(x), kernel_size: 31, dropout: 0.1}
    network:
      norm: {class: layer_norm, from: x}
      up: {class: linear, from: norm, out_dim: hidden_dim, activation: gelu}
      values: split(up, index=0, parts=2)
      gate_norm: {class: layer_norm, from: "split(up, index=1, parts=2)"}
      gate:
        class: conv
        from: gate_norm
        size: kernel_size
        padding: same
        groups: dim_of(values)
        out_dim: dim_of(values)
      down: {class: linear, from: "dropout(values * gate, rate=dropout)", out_dim: dim_of(x)}
      output: dropout(down, rate=dropout)

  ebranchformer_block:
    description: >
      Self-attention beside a gating network, merged by a convolution, between two halves
      of a feed-forward network. With `position: none` it equals `EbranchformerBlockV1`
      of i6_models.
    inputs: [x]
    params:
      heads: 8
      ff_dim: 4 * dim_of(x)
      gating_dim: 6 * dim_of(x)
      position: relative
      kernel_size: 31
      merge_kernel_size: 31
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
        dropout: att_dropout
      gating:
        class: ebranchformer_gating
        from: after_ff1
        hidden_dim: gating_dim
        kernel_size: kernel_size
        dropout: dropout
      branches: concat(dropout(att, rate=dropout), gating)
      merge_conv:
        class: conv
        from: branches
        size: merge_kernel_size
        padding: same
        groups: dim_of(branches)
        out_dim: dim_of(branches)
      merge: {class: linear, from: branches + merge_conv, out_dim: dim_of(x)}
      after_merge: after_ff1 + dropout(merge, rate=dropout)
      ff2:
        class: transformer_feed_forward
        from: after_merge
        ff_dim: ff_dim
        activation: swish
        dropout: dropout
      final_norm: {class: layer_norm, from: after_merge + 0.5 * ff2}
      output: final_norm
