backend: tilelang
inputs: [x]
outputs: [y]
attrs: {alpha: 0.5}
kernel:
  source: kernel.py
  args: {n: numel(x), dtype: dtype}
reference: numpy.abs
dtypes: [float32]
