# Sample 28
backend: catlass
kind: matmul
formula: c = silu(product)
