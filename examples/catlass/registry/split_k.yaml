# Sample 09: cores share the K of a small result.
backend: catlass
kind: matmul
transpose_b: true
profiles:
  default: {family: SplitkMatmul}
