backend: ascendc
inputs:
  x: {shape: [batch, channels, length]}
  weight: {shape: [channels]}
  bias: {shape: [channels]}
attrs:
  groups: {type: int, default: 4, values: [1, 4]}
  eps: 1e-5
require: [groups >= 1, channels % groups == 0]
formula: |
  g = reshape(x, [batch, groups, -1])
  unit = reshape((g - mean(g)) * rsqrt(var(g) + eps), [batch, channels, length])
  y = unit * weight[:, None] + bias[:, None]
dtypes: [float16, float32]
