# Sample 52: an int8 product with scales, whose K the cores share.
backend: catlass
kind: quant_matmul
transpose_b: true
profiles:
  default: {family: QuantMultiCoreSplitkMatmulTla}
