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
  # What the first mean lost to rounding, which rsqrt(eps) would magnify in a row of nearly equal values.
  drift = mean(centred)
  variance = relu(mean(centred * centred) - drift * drift)
  y = (centred - drift) * rsqrt(variance + eps) * weight + bias
backward: auto
dtypes: [float16, bfloat16, float32]
