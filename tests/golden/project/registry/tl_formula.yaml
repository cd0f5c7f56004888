backend: tilelang
inputs:
  x: {shape: [rows, cols]}
formula: |
  e = exp(x - amax(x))
  y = e / sum(e)
dtypes: [float16]
profiles:
  expert: {when: cols <= 128, mode: expert, block: [64, 128]}
  developer: {}
