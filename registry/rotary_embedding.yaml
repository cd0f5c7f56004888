# Rotary position embedding in the rotate-half (GPT-NeoX) form. All heads of a token share cos and sin, and so
# may the sequences of a batch.
backend: ascendc
inputs:
  x: {shape: [..., heads, 2*d]}
  cos: {shape: [..., 1, 2*d], broadcast: true, domain: [-1, 1]}
  sin: {shape: [..., 1, 2*d], broadcast: true, domain: [-1, 1]}
formula: |
  rotated = concat(-x[..., d:], x[..., :d])
  y = x * cos + rotated * sin
backward: auto
dtypes: [float16, bfloat16, float32]
cases:
  - standard
  - {name: llama_7b, shapes: {x: [2, 8, 32, 128], cos: [8, 1, 128], sin: [8, 1, 128]}}
