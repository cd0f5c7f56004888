# One step of torch.optim.AdamW, in place. The first step is 1.
backend: ascendc
inputs:
  param: {}
  grad: {}
  exp_avg: {dtype: float32}
  exp_avg_sq: {dtype: float32, domain: [0, 25]}
outputs: {param: {}, exp_avg: {}, exp_avg_sq: {}}
attrs:
  step: {type: int, default: 1, values: [1, 1000]}
  lr: 1e-3
  beta1: 0.9
  beta2: 0.999
  eps: 1e-8
  weight_decay: 1e-2
require: [step >= 1]
formula: |
  exp_avg = beta1 * exp_avg + (1 - beta1) * grad
  exp_avg_sq = beta2 * exp_avg_sq + (1 - beta2) * grad * grad
  scale = sqrt(exp_avg_sq) / sqrt(1 - beta2 ** step) + eps
  param = param * (1 - lr * weight_decay) - lr / (1 - beta1 ** step) * exp_avg / scale
dtypes: [bfloat16, float32]
