# A permute between the two layouts of attention: BSND to BNSD, or back.
backend: ascendc
inputs:
  x: {shape: [batch, seq, heads, d]}
formula: y = permute(x, [0, 2, 1, 3])
dtypes: [bfloat16, float32]
