# Sample 20: c = a @ b + bias
backend: catlass
kind: matmul
bias: true
dtypes: [{a: float16, bias: float16}]
