backend: ascendc
inputs:
  x: {shape: [..., width]}
  weight: {shape: [width]}
attrs:
  eps: 1e-6
formula: y = x * rsqrt(mean(x * x) + eps) * weight
backward: auto
dtypes: [float32]
