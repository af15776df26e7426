include: netgen:conformer
dims: {time: dynamic, label_time: dynamic}
inputs:
  x: {shape: [batch, time, 512]}
  frames: {shape: [batch, time, 256]}
  target: {shape: [batch, label_time, 512]}
network:
  encoding: {class: transformer_encoder_layer, from: x, repeat: 2}
  memory: {class: layer_norm, from: encoding}
  decoding: {class: transformer_decoder_layer, from: [target, memory], repeat: 2}
  transformer: {class: layer_norm, from: decoding}
  encoder: {class: conformer_block, from: x, repeat: 1}
  fw: {class: lstm, from: frames, out_dim: 256}
  bw: {class: lstm, from: frames, out_dim: 256, direction: -1}
  blstm: concat(fw, bw)
outputs: [encoder, blstm, transformer]
