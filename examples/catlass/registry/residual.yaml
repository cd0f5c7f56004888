# Sample 03, with a float32 sum.
backend: catlass
kind: matmul
inputs:
  residual: {shape: [m, n], dtype: float32}
formula: c = product + residual
dtypes: [{a: float16, c: float32}]
