# The index of each row's greatest value: the first of equal ones, or of NaNs.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
formula: index = argmax(x, axis=-1)
dtypes: [bfloat16, float32]
