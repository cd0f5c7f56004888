# Sample 02: each group of rows of a has its own matrix of b.
backend: catlass
kind: grouped_matmul
transpose_b: true
