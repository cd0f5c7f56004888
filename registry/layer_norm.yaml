# torch.nn.functional.layer_norm over the last axis. The variance is taken of the centred values, as
# mean(x * x) - mean(x) ** 2 would cancel for a row far from zero.
backend: ascendc
inputs:
  x: {shape: [..., cols]}
  weight: {shape: [cols], optional: true, default: 1}
  bias: {shape: [cols], optional: true, default: 0}
attrs:
  eps: 1e-5
formula: |
  centred = x - mean(x)
  y = centred * rsqrt(mean(centred * centred) + eps) * weight + bias
dtypes: [float16, bfloat16, float32]
