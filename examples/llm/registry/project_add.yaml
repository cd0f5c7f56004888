# A linear layer that adds to the residual stream, in the same kernel.
backend: ascendc
inputs:
  x: {shape: [tokens, k]}
  weight: {shape: [n, k]}
  residual: {shape: [tokens, n]}
formula: y = x @ weight.T + residual
dtypes: [float32]
