# The keys that every backend has.
schema: 1
backend: ascendc
description: Adds to a residual in place, and quantises the sum.
inputs:
  x: {shape: [..., cols], domain: [-4, 4]}
  residual: {shape: [..., cols], dtype: x}
  gain: {shape: [..., cols], broadcast: true, dtype: float32, domain: [0.5, cols], tolerance: {ulp: 1}}
  offset: {shape: cols, optional: true, default: 0}
outputs:
  y: {shape: [..., cols], dtype: int8, tolerance: {atol: 1, mismatch: 1.0e-3}}
  residual:
    shape: [..., cols]
    tolerance:
      float16: {rtol: 1.0e-2, atol: 1.0e-2}
      bfloat16: {ulp: 2}
      float32: {standard: mixed}
attrs:
  eps: 1.0e-6
  negate: false
  steps: {type: int, default: 1, values: [1, 2]}
  level: {type: float, default: 0.5}
formula: |
  residual = x + residual
  y = where(negate, -residual, residual) * gain * steps + offset + eps * level
dtypes:
  - fp16
  - {x: [bf16, float], soc: [Ascend910B, Ascend950]}
profiles:
  small: {when: numel(x) < 4096 and not negate, tile_length: 512}
  big_chip: {soc: Ascend950}
  default: {when: true}
require: [cols <= 1000000, "ceil_div(cols, 8) <= ub_bytes * max(cores, 1)"]
reference: checks.py:reference
data: checks.py:data
cases:
  - standard
  - {rows: 7, cols: 64, eps: 1.0e-5}
  - {name: named, dtype: bfloat16, shapes: {x: [2, 8], offset: null}}
  - cases.csv
  - spreadsheet.csv
generate: 3
tolerance: {standard: mere_mare}
baseline: default
defines: {LEVEL: 2, FAST: true, BARE: null}
includes: [include]
libraries: [m]
