# torch.nn.functional.rms_norm over the last axis
backend: ascendc
inputs:
  x: {shape: [..., cols]}
  weight: {shape: [cols], optional: true, default: 1}
attrs:
  eps: 1e-6
formula: y = x * rsqrt(mean(x * x) + eps) * weight
backward: auto
dtypes: [float16, bfloat16, float32]
