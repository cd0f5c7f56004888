backend: tilelang
inputs: [x]
outputs: [y]
attrs: {alpha: 0.5}
dtypes: [float32]
kernel:
  source: kernel.py
  entry: scale
  args: {n: numel(x), dtype: dtype}
profiles:
  short:
    when: numel(x) <= 2048
    kernel: {source: kernel.py, entry: {float32: scale}, args: [numel(x), x_dtype]}
  long: {}
