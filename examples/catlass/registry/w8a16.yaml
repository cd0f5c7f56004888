# Sample 30: c = a @ ((b + zero_point) * scale), with int8 weights.
backend: catlass
kind: w8a16_matmul
attrs:
  scale: {type: float, default: 0.013}
  zero_point: {type: float, default: 3.0}
