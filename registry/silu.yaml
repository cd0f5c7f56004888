# torch.nn.functional.silu
backend: ascendc
formula: y = x * sigmoid(x)
backward: auto
dtypes: [float16, bfloat16, float32]
