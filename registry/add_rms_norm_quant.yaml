# Adds x to the residual stream in place, normalises the sum, and quantises it to int8 by each column's scale.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
  residual: {shape: [..., cols]}
  weight: {shape: [cols]}
  scale: {shape: [cols], dtype: float32, domain: [0.01, 1]}
  offset: {shape: [cols], dtype: float32, optional: true, default: 0}
outputs:
  # In float32 a quotient next to a tie may land on the other side of it.
  y: {shape: [..., cols], dtype: int8, tolerance: {atol: 1, mismatch: 1e-3}}
  residual: {shape: [..., cols]}
attrs:
  eps: 1e-6
formula: |
  residual = x + residual
  y = residual * rsqrt(mean(residual * residual) + eps) * weight / scale + offset
dtypes: [float16, bfloat16]
