description: The encoders and the decoder of i6_models, for the modules of our library.

maps:
  i6_conformer_v1:
    frontend: {to: frontend, map: netgen:i6_vgg}
    module_list.<n>:
      to: encoder.<n>
      map:
        ff<k>: {to: ff<k>, map: netgen:i6_feed_forward}
        mhsa: {map: netgen:i6_attention}
        conv: {to: conv, map: netgen:i6_convolution}
        final_layer_norm: {to: final_norm, map: netgen:norm}

  i6_conformer_v2:
    "": {map: netgen:i6_conformer_without_attention}
    module_list.<n>.module_list.1: {to: encoder.<n>, map: netgen:i6_attention}

  i6_conformer_rel_pos:
    "": {map: netgen:i6_conformer_without_attention}
    module_list.<n>.module_list.1:
      to: encoder.<n>
      map:
        layernorm: {to: att_norm, map: netgen:norm}
        qkv_proj.<w>: {to: [att.query.<w>, att.key.<w>, att.value.<w>], transpose: true}
        out_proj: {to: att.output, map: netgen:linear}
        linear_pos: {to: att.position, map: netgen:linear}
        pos_bias_u: att.content_bias
        pos_bias_v: att.position_bias

  i6_conformer_learned_pos:
    module_list.<n>.module_list.1.rel_pos_embeddings: encoder.<n>.att.position.weight
    "": {map: netgen:i6_conformer_rel_pos}

  i6_ebranchformer:
    frontend: {to: frontend, map: netgen:i6_vgg}
    module_list.<n>:
      to: encoder.<n>
      map:
        ff_<k>: {to: ff<k>, map: netgen:i6_feed_forward}
        mhsa: {map: netgen:i6_attention}
        cgmlp.layer_norm_input: {to: gating.norm, map: netgen:norm}
        cgmlp.linear_ff: {to: gating.up, map: netgen:linear}
        cgmlp.layer_norm_csgu: {to: gating.gate_norm, map: netgen:norm}
        cgmlp.depthwise_conv: {to: gating.gate, map: netgen:conv1d}
        cgmlp.linear_out: {to: gating.down, map: netgen:linear}
        merger.depthwise_conv: {to: merge_conv, map: netgen:conv1d}
        merger.linear_ff: {to: merge, map: netgen:linear}
        final_layer_norm: {to: final_norm, map: netgen:norm}

  i6_lstm:
    embedding.weight: encoder.embed.weight
    lstm_block.lstm_stack:
      to: encoder.layers
      map:
        weight_ih_l<n>: {to: <n>.lstm.weight, transpose: true}
        weight_hh_l<n>: {to: <n>.lstm.recurrent_weight, transpose: true}
        bias_ih_l<n>: {to: <n>.lstm.bias, plus: bias_hh_l<n>}

  i6_transformer_decoder:
    input_embedding.weight: decoder.embed.weight
    module_list.<n>.module_list:
      to: decoder.layers.<n>
      map:
        0.norm: {to: att_norm, map: netgen:norm}
        0.qkv.<w>: {to: [att.query.<w>, att.key.<w>, att.value.<w>], transpose: true}
        0.out_proj: {to: att.output, map: netgen:linear}
        1.norm: {to: cross_norm, map: netgen:norm}
        1.q: {to: cross.query, map: netgen:linear}
        1.kv.<w>: {to: [cross.key.<w>, cross.value.<w>], transpose: true}
        1.out_proj: {to: cross.output, map: netgen:linear}
        2.module: {to: ff, map: netgen:i6_feed_forward}
    out_norm: {to: decoder.norm, map: netgen:norm}
    out_logits: {to: decoder.logits, map: netgen:linear}

  # Their parts.
  i6_conformer_without_attention:
    frontend: {to: frontend, map: netgen:i6_vgg}
    module_list.<n>:
      to: encoder.<n>
      map:
        module_list.0: {to: ff1, map: netgen:i6_feed_forward}
        module_list.2: {to: conv, map: netgen:i6_convolution}
        module_list.3: {to: ff2, map: netgen:i6_feed_forward}
        final_layer_norm: {to: final_norm, map: netgen:norm}

  i6_vgg:
    conv<k>: {to: conv<k>, map: netgen:conv2d}
    linear: {to: projection, map: netgen:linear}

  i6_feed_forward:
    layer_norm: {to: norm, map: netgen:norm}
    linear_ff: {to: up, map: netgen:linear}
    linear_out: {to: down, map: netgen:linear}

  i6_attention:
    layernorm: {to: att_norm, map: netgen:norm}
    mhsa: {to: att, map: netgen:multihead_attention}

  i6_convolution:
    layer_norm: {to: norm, map: netgen:norm}
    pointwise_conv1: {to: up, map: netgen:linear}
    depthwise_conv: {to: depthwise, map: netgen:conv1d}
    norm: {to: depthwise_norm, map: netgen:norm}
    pointwise_conv2: {to: down, map: netgen:linear}
