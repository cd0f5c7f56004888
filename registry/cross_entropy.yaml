backend: ascendc
inputs:
  logits: {shape: [rows, vocab]}
  target: {shape: [rows], dtype: int64, domain: [0, vocab - 1]}
outputs:
  loss: {shape: [rows], dtype: float32}
formula: loss = logsumexp(logits, axis=-1) - logits[arange(rows), target]
dtypes: [bfloat16, float32]
