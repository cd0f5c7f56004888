# Keeps each row's most likely tokens, until they hold a share p of it, and any that tie with the last. The rest become 0.
backend: ascendc
inputs:
  probs: {shape: [rows, vocab], domain: [0, 1]}
attrs:
  p: 0.9
formula: |
  ranked = sort(probs, descending=True)
  before = cumsum(ranked) - ranked
  least = amin(where(before <= p * sum(ranked), ranked, 1))
  y = where(probs >= least, probs, 0)
dtypes: [float32]
