backend: ascendc
attrs:
  factor: 2.0
formula: y = factor * x
dtypes: [float32]
