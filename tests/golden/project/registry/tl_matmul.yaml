backend: tilelang
kind: matmul
transpose_b: true
bias: true
formula: c = relu(product + bias)
dtypes: [float16]
