backend: catlass
kind: matmul
dtypes: [float16]
