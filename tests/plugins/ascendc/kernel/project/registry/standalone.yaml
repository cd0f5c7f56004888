backend: ascendc
inputs: {x: {shape: [n]}}
outputs: {y: {shape: [n]}}
attrs: {offset: 0.5}
dtypes: [float16, float32]
kernel:
  source: program.asc
  entry: {fp16: shift_half, float32: shift_float}
  args: [x, y, offset, {Split: [n // 2]}]
  blocks: 2
require: [n % 128 == 0]
reference: reference.py:shift
cases: [{n: 256}]
