# Sample 25: a block of a stays in L1.
backend: catlass
kind: matmul
profiles:
  default: {family: MatmulFullLoadA}
