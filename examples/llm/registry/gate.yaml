# SwiGLU: silu of the first half of each row, times the second half.
backend: ascendc
inputs:
  x: {shape: [tokens, 2*d]}
formula: y = silu(x[..., :d]) * x[..., d:]
dtypes: [float32]
