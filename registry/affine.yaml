# An operator in CANN's own layout: its op_host code chooses the blocks, the tiling data and the tiling key.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
  bias: {shape: [cols], optional: true}
outputs:
  y: {shape: [..., cols]}
attrs: {scale: 2.0}
dtypes: [float32]
kernel:
  source: op_kernel/affine.cpp
  entry: affine
  tiling: [op_host/affine.cpp]
reference: reference.py:affine
