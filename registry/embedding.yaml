backend: ascendc
inputs:
  table: {shape: [vocab, d]}
  ids: {shape: [batch, seq], dtype: int32, domain: [0, vocab - 1]}
formula: y = table[ids]
dtypes: [bfloat16, float32]
