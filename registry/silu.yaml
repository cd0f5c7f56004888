# torch.nn.functional.silu
backend: ascendc
formula: y = x * sigmoid(x)
dtypes: [float16, bfloat16, float32]
