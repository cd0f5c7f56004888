# A hand-written kernel, in operators/twice/.
backend: ascendc
inputs: {x: {}}
outputs: {y: {}}
dtypes: [float16, float32]
kernel:
  source: kernel.asc
  entry: twice
  args: [x, y, numel(x)]
  blocks: min(cores, ceil_div(numel(x), 4096))
reference: reference.py:twice
