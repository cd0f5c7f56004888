# A linear layer.
backend: ascendc
inputs:
  x: {shape: [tokens, k]}
  weight: {shape: [n, k]}
formula: y = x @ weight.T
dtypes: [float32]
