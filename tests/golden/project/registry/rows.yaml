# One source holds the kernel for rows that fit UB, and the kernel for long rows.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
  weight: {shape: [cols], optional: true, default: 1}
outputs:
  y: {shape: [..., cols], dtype: int8}
  scale: {shape: [...], dtype: float32}
attrs: {eps: 1e-6}
formula: |
  normal = x * rsqrt(mean(x * x) + eps) * weight
  scale = amax(abs(normal)) / 127
  y = normal / scale
dtypes: [float16]
