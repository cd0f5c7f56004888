# A linear layer on the joined heads, added to the residual stream.
backend: ascendc
inputs:
  x: {shape: [batch, heads, seq, d]}
  weight: {shape: [width, heads * d]}
  residual: {shape: [batch, seq, width]}
formula: |
  joined = reshape(permute(x, [0, 2, 1, 3]), [batch, seq, heads * d])
  y = residual + joined @ weight.T
backward: auto
dtypes: [float32]
