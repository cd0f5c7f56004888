backend: ascendc
inputs:
  table: {shape: [vocab, hidden]}
  ids: {shape: [tokens], dtype: int64, domain: [0, vocab - 1]}
formula: y = table[ids]
dtypes: [float32]
