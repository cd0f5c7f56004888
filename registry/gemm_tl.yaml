# c[m, n] = a[m, k] @ b[k, n]
backend: tilelang
kind: matmul
dtypes: [float16, bfloat16]
profiles:
  expert: {when: m <= 64, mode: expert, block: [64, 256, 128]}
  developer: {autotune: true}
