# A linear layer, whose result is split into heads.
backend: ascendc
inputs:
  x: {shape: [batch, seq, width]}
  weight: {shape: [heads, d, width]}
formula: |
  flat = x @ reshape(weight, [heads * d, width]).T
  y = permute(reshape(flat, [batch, seq, heads, d]), [0, 2, 1, 3])
backward: auto
dtypes: [float32]
