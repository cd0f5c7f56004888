backend: ascendc
inputs:
  x: {shape: [..., k]}
  weight: {shape: [n, k]}
  bias: {shape: [n]}
formula: y = relu(x @ weight.T + bias)
dtypes: [float16]
