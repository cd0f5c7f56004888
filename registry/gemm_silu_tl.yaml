# silu(torch.nn.functional.linear(a, b, bias)), with the cube and the vector cores in one kernel
backend: tilelang
kind: matmul
transpose_b: true
bias: true
formula: |
  z = product + bias
  c = z * sigmoid(z)
dtypes: [float16]
profiles:
  expert: {when: m <= 64, mode: expert, block: [64, 256, 128]}
  developer: {}
