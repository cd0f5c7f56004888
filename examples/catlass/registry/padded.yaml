# Sample 04: the vector cores first pad each row of a and b to 512 bytes.
backend: catlass
kind: matmul
transpose_b: true
profiles:
  default: {family: PaddingMatmul}
