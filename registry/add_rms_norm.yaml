# Adds the residual stream and normalises the sum, which is also returned as the next residual.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
  residual: {shape: [..., cols]}
  weight: {shape: [cols]}
outputs:
  y: {shape: [..., cols]}
  total: {shape: [..., cols]}
attrs:
  eps: 1e-6
formula: |
  total = x + residual
  y = total * rsqrt(mean(total * total) + eps) * weight
backward: auto
dtypes: [float16, bfloat16, float32]
