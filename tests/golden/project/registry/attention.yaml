backend: ascendc
kind: attention
causal: true
inputs: {slopes: {shape: [heads], dtype: float32}}
attrs: {floor: -20.0}
formula: score = max(score + slopes[head] * (kv_index - q_index), floor)
backward: auto
head_sizes: [64]
dtypes: [float16]
