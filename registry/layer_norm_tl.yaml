# torch.nn.functional.layer_norm over the last axis
backend: tilelang
inputs:
  x: {shape: [..., cols]}
  weight: {shape: [cols], optional: true, default: 1}
  bias: {shape: [cols], optional: true, default: 0}
attrs:
  eps: 1e-5
formula: |
  centred = x - mean(x)
  y = centred * rsqrt(mean(centred * centred) + eps) * weight + bias
dtypes: [float16, bfloat16]
profiles:
  expert: {when: cols <= 128, mode: expert, block: [64, 128]}
  developer: {}
