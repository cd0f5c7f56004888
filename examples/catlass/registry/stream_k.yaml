# Sample 37: cores share the K of the last round of tiles.
backend: catlass
kind: matmul
profiles:
  default: {family: StreamkMatmul}
