backend: tilelang
kind: matmul
transpose_a: true
transpose_b: true
bias: true
block: [64, 128, 64]
formula: c = relu(product + bias)
dtypes: [float16]
