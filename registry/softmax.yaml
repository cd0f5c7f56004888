# torch.softmax over the last axis
backend: ascendc
inputs:
  x: {shape: [..., cols]}
formula: |
  e = exp(x - amax(x))
  y = e / sum(e)
backward: auto
dtypes: [float16, bfloat16, float32]
