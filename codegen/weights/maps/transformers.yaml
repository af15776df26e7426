description: The models of `transformers`, for the specs that `netgen import` writes.

maps:
  projections:
    q_proj: {to: query, map: netgen:linear}
    k_proj: {to: key, map: netgen:linear}
    v_proj: {to: value, map: netgen:linear}
    out_proj: {to: output, map: netgen:linear}

  llama:
    model.embed_tokens.weight: decoder.embed.weight
    model.layers.<n>:
      to: decoder.layers.<n>
      map:
        input_layernorm: {to: att_norm, map: netgen:norm}
        self_attn.o_proj: {to: att.output, map: netgen:linear}
        self_attn: {to: att, map: netgen:projections}
        self_attn.rotary_emb.inv_freq: null
        post_attention_layernorm: {to: ff_norm, map: netgen:norm}
        mlp.gate_proj: {to: gate, map: netgen:linear}
        mlp.up_proj: {to: up, map: netgen:linear}
        mlp.down_proj: {to: down, map: netgen:linear}
    model.norm: {to: decoder.norm, map: netgen:norm}
    lm_head.weight: {to: decoder.logits.weight, transpose: true, copy_of: model.embed_tokens.weight}

  qwen2:
    "": {map: netgen:llama}

  gpt2:
    transformer: {map: netgen:gpt2_body}
    "": {map: netgen:gpt2_body}
    lm_head.weight: {to: decoder.logits.weight, transpose: true, copy_of: transformer.wte.weight}

  gpt2_body:  # its products have our layout
    wte.weight: decoder.embed.weight
    wpe.weight: decoder.positions.weight
    h.<n>:
      to: decoder.layers.<n>
      map:
        ln_1: {to: att_norm, map: netgen:norm}
        attn.c_attn.<w>: [att.query.<w>, att.key.<w>, att.value.<w>]
        attn.c_proj.<w>: att.output.<w>
        attn.bias: null  # the causal mask
        attn.masked_bias: null
        ln_2: {to: ff.norm, map: netgen:norm}
        mlp.c_fc.<w>: ff.up.<w>
        mlp.c_proj.<w>: ff.down.<w>
    ln_f: {to: decoder.norm, map: netgen:norm}

  t5:
    shared.weight: encoder.embed.weight
    encoder.embed_tokens.weight: {copy_of: shared.weight}
    decoder.embed_tokens.weight: {copy_of: shared.weight}
    encoder: {to: encoder, map: netgen:t5_stack}
    encoder.block.<n>.layer.1: {to: encoder.layers.<n>.ff, map: netgen:t5_feed_forward}
    decoder: {to: decoder, map: netgen:t5_stack}
    decoder.block.<n>:
      to: decoder.layers.<n>
      map:
        layer.1.layer_norm: {to: cross_norm, map: netgen:norm}
        layer.1.EncDecAttention: {to: cross, map: netgen:t5_attention}
        layer.1.EncDecAttention.relative_attention_bias.weight: null
        layer.2: {to: ff, map: netgen:t5_feed_forward}
    lm_head.weight: {to: decoder.logits.weight, transpose: true, copy_of: shared.weight}

  t5_stack:
    block.0.layer.0.SelfAttention.relative_attention_bias.weight: table.weight
    block.<n>.layer.0.layer_norm: {to: layers.<n>.att_norm, map: netgen:norm}
    block.<n>.layer.0.SelfAttention: {to: layers.<n>.att, map: netgen:t5_attention}
    final_layer_norm: {to: norm, map: netgen:norm}

  t5_attention:
    q: {to: query, map: netgen:linear}
    k: {to: key, map: netgen:linear}
    v: {to: value, map: netgen:linear}
    o: {to: output, map: netgen:linear}

  t5_feed_forward:
    layer_norm: {to: norm, map: netgen:norm}
    DenseReluDense.wi_0: {to: gate, map: netgen:linear}
    DenseReluDense.wi_1: {to: gated, map: netgen:linear}
    DenseReluDense.wi: {to: up, map: netgen:linear}
    DenseReluDense.wo: {to: down, map: netgen:linear}

  whisper:
    model.encoder.conv<n>: {to: encoder.conv<n>, map: netgen:conv1d}
    model.decoder.embed_tokens.weight: decoder.embed.weight
    model.<side>:
      to: <side>
      map:
        embed_positions.weight: positions.weight
        layers.<n>:
          to: layers.<n>
          map:
            self_attn_layer_norm: {to: att_norm, map: netgen:norm}
            self_attn: {to: att, map: netgen:projections}
            encoder_attn_layer_norm: {to: cross_norm, map: netgen:norm}
            encoder_attn: {to: cross, map: netgen:projections}
            final_layer_norm: {to: ff.norm, map: netgen:norm}
            fc1: {to: ff.up, map: netgen:linear}
            fc2: {to: ff.down, map: netgen:linear}
        layer_norm: {to: norm, map: netgen:norm}
    proj_out.weight:
      {to: decoder.logits.weight, transpose: true, copy_of: model.decoder.embed_tokens.weight}

  wav2vec2:
    wav2vec2.masked_spec_embed: null
    wav2vec2.feature_extractor.conv_layers.<n>.conv: {to: features.conv<n>, map: netgen:conv1d}
    wav2vec2.feature_extractor.conv_layers.<n>.layer_norm: {to: features.norm<n>, map: netgen:norm}
    wav2vec2.feature_projection.layer_norm: {to: encoder.feature_norm, map: netgen:norm}
    wav2vec2.feature_projection.projection: {to: encoder.projection, map: netgen:linear}
    wav2vec2.encoder:
      to: encoder
      map:
        pos_conv_embed.conv:
          to: positions
          map:
            parametrizations.weight.original1:
              {to: weight, transpose: true, scale: parametrizations.weight.original0, scale_axis: 2}
            weight_v: {to: weight, transpose: true, scale: weight_g, scale_axis: 2}
            bias: bias
        layer_norm: {to: norm, map: netgen:norm}
        layers.<n>:
          to: layers.<n>
          map:
            attention: {to: att, map: netgen:projections}
            layer_norm: {to: att_norm, map: netgen:norm}
            feed_forward.intermediate_dense: {to: ff.up, map: netgen:linear}
            feed_forward.output_dense: {to: ff.down, map: netgen:linear}
            final_layer_norm: {to: ff.norm, map: netgen:norm}
    lm_head: {to: logits, map: netgen:linear}
