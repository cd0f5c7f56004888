# Sample 22: padded rows, and cores that share K.
backend: catlass
kind: matmul
transpose_b: true
profiles:
  default: {family: PaddingSplitkMatmul}
