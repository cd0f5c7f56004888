backend: ascendc
inputs:
  x: {shape: [tokens, hidden]}
  weight: {shape: [hidden]}
attrs:
  eps: 1e-6
formula: y = x * rsqrt(mean(x * x) + eps) * weight
dtypes: [float32]
