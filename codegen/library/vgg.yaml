description: Subsampling with convolutions over time and features.

modules:
  vgg_subsampling:
    description: >
      Four 3 x 3 convolutions, with max pooling after each two, and a projection.
      Each pool is [frames, features]. It equals `VGG4LayerActFrontendV1` of i6_models.
    inputs: [x]
    params:
      out_dim: 512
      channels1: 32
      channels2: 64
      channels3: 64
      channels4: 32
      pool1: [2, 1]
      pool2: [2, 1]
      activation: relu
      axes: ["dim_of(x, axis=dynamic)", dim_of(x)]
    network:
      image: expand(x, dim=1)
      conv1: {class: conv, from: image, axes: axes, size: 3, padding: same, out_dim: channels1}
      conv2: {class: conv, from: conv1, axes: axes, size: 3, padding: same, out_dim: channels2}
      pooled1: pool(activation(conv2), mode=max, axes=axes, size=pool1)
      conv3: {class: conv, from: pooled1, axes: axes, size: 3, padding: same, out_dim: channels3}
      conv4: {class: conv, from: conv3, axes: axes, size: 3, padding: same, out_dim: channels4}
      pooled2: pool(activation(conv4), mode=max, axes=axes, size=pool2)
      flat: merge_dims(pooled2, axes=[dim_of(pooled2), dim_of(x)])
      projection: {class: linear, from: flat, out_dim: out_dim}
      output: projection
