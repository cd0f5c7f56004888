backend: tilelang
inputs:
  x: {shape: [rows, cols]}
formula: |
  e = exp(x - amax(x))
  y = e / sum(e)
dtypes: [float16]
mode: developer
block: [16, 256]
autotune: true
profiles:
  narrow: {when: cols <= 128, soc: Ascend910B, mode: expert, block: [64, 128], autotune: false}
  wide: {}
