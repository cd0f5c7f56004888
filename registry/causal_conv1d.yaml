# Mamba's depthwise convolution of width 4, with silu. `state` holds the three inputs before the first.
backend: ascendc
inputs:
  x: {shape: [batch, channels, length]}
  state: {shape: [batch, channels, 3], optional: true, default: 0}
  weight: {shape: [channels, 4]}
  bias: {shape: [channels], optional: true, default: 0}
formula: |
  past = concat(state, x)
  early = past[..., :length] * weight[:, 0:1] + past[..., 1:length + 1] * weight[:, 1:2]
  late = past[..., 2:length + 2] * weight[:, 2:3] + x * weight[:, 3:4]
  y = silu(early + late + bias[:, None])
dtypes: [bfloat16]
