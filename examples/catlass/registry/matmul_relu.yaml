# Sample 26: the ReLU is part of the copy out of L0C. That can turn a NaN into 0, so the inputs are finite.
backend: catlass
kind: matmul
transpose_b: true
inputs:
  a: {domain: [-5, 5]}
  b: {domain: [-5, 5]}
formula: c = relu(product)
profiles:
  default: {family: OptimizedMatmul, pad_a: PADDING_NZ, pad_b: PADDING_NZ}
