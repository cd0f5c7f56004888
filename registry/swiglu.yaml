# silu of the first half of each row, times the second half
backend: ascendc
inputs:
  x: {shape: [..., 2*d]}
formula: |
  gate = x[..., :d]
  y = gate * sigmoid(gate) * x[..., d:]
backward: auto
dtypes: [float16, bfloat16, float32]
cases: [standard, {name: llama_7b, shapes: {x: [4, 22016]}}]
