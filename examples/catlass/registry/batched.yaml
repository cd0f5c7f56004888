# Sample 01: c[i] = a[i] @ b[i]
backend: catlass
kind: batched_matmul
