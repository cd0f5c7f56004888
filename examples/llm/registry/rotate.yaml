# Rotary embedding. Element i of a head pairs with element i + d, and turns by position * frequency[i].
backend: ascendc
inputs:
  x: {shape: [tokens, heads, 2*d]}
  position: {shape: [tokens, 1, 1], dtype: int32, domain: [0, 8191]}
  frequency: {shape: [d], domain: [0, 1]}
formula: |
  c = cos(position * frequency)
  s = sin(position * frequency)
  y = concat(x[..., :d] * c - x[..., d:] * s, x[..., d:] * c + x[..., :d] * s)
dtypes: [float32]
