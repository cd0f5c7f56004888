backend: ascendc
inputs:
  x: {shape: [..., cols], domain: [-4, 4]}
  bias: {shape: [cols], optional: true, default: 0}
attrs:
  alpha: 0.5
  steps: {type: int, default: 1}
formula: y = alpha * x + steps * bias
dtypes: [float32]
require: [cols <= 64]
profiles:
  short: {when: cols <= 4}
  long: {}
baseline: long
cases:
  - {name: narrow, rows: 3, cols: 4}
  - {name: wide, rows: 2, cols: 33}
  - cases.csv
