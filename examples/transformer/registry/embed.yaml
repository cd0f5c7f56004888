# Each token's embedding, plus that of its position.
backend: ascendc
inputs:
  ids: {shape: [batch, seq], dtype: int64, domain: [0, vocab - 1]}
  tokens: {shape: [vocab, width]}
  positions: {shape: [seq, width]}
formula: y = tokens[ids] + positions
backward: auto
dtypes: [float32]
