include: netgen:conformer
dims: {time: dynamic}
inputs:
  x: {shape: [batch, time, 512]}
  frames: {shape: [batch, time, 256]}
network:
  encoder: {class: conformer_block, from: x, repeat: 1}
  fw: {class: lstm, from: frames, out_dim: 256}
  bw: {class: lstm, from: frames, out_dim: 256, direction: -1}
  blstm: concat(fw, bw)
outputs: [encoder, blstm]
