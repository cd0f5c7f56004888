# torch.log_softmax over the last axis
backend: ascendc
inputs:
  x: {shape: [..., cols]}
formula: |
  shifted = x - amax(x)
  y = shifted - ln(sum(exp(shifted)))
backward: auto
dtypes: [float16, bfloat16, float32]
