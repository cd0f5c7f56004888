# Sample 18: a matrix times one column, on the cube cores.
backend: catlass
kind: matmul
inputs:
  y: {shape: [m, n]}
attrs:
  alpha: {type: float, default: 0.75}
  beta: {type: float, default: -0.5}
formula: c = alpha * product + beta * y
dtypes: [float32]
profiles:
  default: {family: KernelGemvAic}
