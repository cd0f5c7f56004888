# y = alpha * x + other, from a hand-written TileLang kernel
backend: tilelang
inputs: [x, other]
outputs: [y]
attrs:
  alpha: 0.5
kernel:
  source: kernel.py
  args: {n: numel(x), block: 4096}
reference: reference.py:scale_add
dtypes: [float32]
