# Sample 27
backend: catlass
kind: matmul
formula: c = gelu_tanh(product)
