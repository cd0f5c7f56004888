# The running sum along each row.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
formula: y = cumsum(x)
dtypes: [float32, int32]
