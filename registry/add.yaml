# torch.add of two tensors, which broadcast against each other.
backend: ascendc
inputs:
  x: {broadcast: true}
  other: {broadcast: true}
formula: y = x + other
dtypes: [float16, bfloat16, float32]
