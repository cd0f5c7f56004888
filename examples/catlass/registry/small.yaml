# Sample 31: at most one tile for each core.
backend: catlass
kind: matmul
profiles:
  default: {family: SmallMatmul}
