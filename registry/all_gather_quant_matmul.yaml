# Each of R ranks holds a[m, k] and b[n, k], with a power-of-two scale per 32 elements of K.
# Every rank stacks all ranks' a in their order, and gets c[R*m, n] = stacked @ b.T
backend: apace
kind: all_gather_matmul
dtypes:
  a: [e4m3, e5m2]
  b: [e4m3, e5m2]
ranks: [2, 4, 8]
