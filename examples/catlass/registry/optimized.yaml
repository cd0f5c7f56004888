# Sample 06: the vector cores first lay out a and b in fractals.
backend: catlass
kind: matmul
transpose_b: true
profiles:
  default: {family: OptimizedMatmul, pad_a: PADDING_NZ, pad_b: PADDING_NZ}
