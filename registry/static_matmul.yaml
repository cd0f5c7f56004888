# c[m, n] = a[m, k] @ b[k, n] + bias[n]. perf compares the folded tiling with the same one read at run time.
backend: ascendc
kind: matmul
dtypes: [float16, bfloat16, float32, int8]
profiles:
  folded:
    matmuls:
      mm: {single_core: [128, 256, 16384], bias: true}
  runtime:
    matmuls:
      mm: {single_core: [128, 256, 16384], bias: true, tiling: runtime}
baseline: runtime
