# The output layer, and the cross entropy of each token.
backend: ascendc
inputs:
  x: {shape: [rows, width]}
  weight: {shape: [vocab, width]}
  target: {shape: [rows], dtype: int64, domain: [0, vocab - 1]}
formula: |
  logits = x @ weight.T
  loss = logsumexp(logits, axis=-1) - logits[arange(rows), target]
backward: auto
dtypes: [float32]
