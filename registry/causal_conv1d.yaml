# Mamba's depthwise convolution of width 4, with silu. An index before the start reads 0.
backend: ascendc
inputs:
  x: {shape: [batch, channels, length]}
  weight: {shape: [channels, 4]}
  bias: {shape: [channels], optional: true, default: 0}
formula: |
  t = arange(length)
  early = x[..., t - 3] * weight[:, 0:1] + x[..., t - 2] * weight[:, 1:2]
  late = x[..., t - 1] * weight[:, 2:3] + x * weight[:, 3:4]
  y = silu(early + late + bias[:, None])
dtypes: [bfloat16]
