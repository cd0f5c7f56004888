# Sample 10: int8 experts, with a few tiles of sums in a workspace.
backend: catlass
kind: grouped_matmul
inputs:
  scale: {shape: [groups, n], dtype: float32, domain: [0.001, 0.01]}
  token_scale: {shape: [m, 1], dtype: float32, domain: [0.001, 0.1]}
formula: c = product * token_scale * scale
dtypes: [{a: int8, c: float16}]
