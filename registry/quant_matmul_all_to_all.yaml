# Each of R ranks holds a[m, k] and b[n, k], with a power-of-two scale per 32 elements of K.
# Rank r gets c[R*m, n/R], which stacks column block r of every rank's a @ b.T
backend: apace
kind: matmul_all_to_all
dtypes: [e4m3]
ranks: [2, 4, 8]
