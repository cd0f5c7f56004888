# Two linear layers around a GELU, added to the residual stream.
backend: ascendc
inputs:
  x: {shape: [..., width]}
  up: {shape: [hidden, width]}
  down: {shape: [width, hidden]}
  residual: {shape: [..., width]}
formula: |
  wide = gelu(x @ up.T)
  y = residual + wide @ down.T
backward: auto
dtypes: [float32]
