# ops-math's layout. CANN's names are input, count and output; its attr `unused` keeps its default.
backend: ascendc
inputs:
  x: {shape: [n], domain: [-100, 100]}
  count: {shape: [1], dtype: int64, domain: [0, n]}
outputs: {y: {shape: [n + slack]}}
attrs:
  negate: false
  steps: {type: ints, default: [1, 2]}
  mode: {type: str, default: add, values: [add, multiply]}
  slack: {type: int, default: 0}
dtypes: [int16, int32]
kernel: {source: kernel.cpp, tiling: [host.cpp]}
reference: reference.py:templated
cases: [{n: 40}, {n: 9, steps: [5]}]
