# Each of R ranks holds a[m, k] and b[n, k], with a power-of-two scale per 32 elements of K.
# Rank r gets c[m/R, n], which is row block r of the sum of every rank's a @ b.T
backend: apace
kind: matmul_reduce_scatter
dtypes:
  a: [e4m3, e5m2]
  b: [e4m3, e5m2]
ranks: [2, 4, 8]
