# torch.sigmoid
backend: ascendc
formula: y = sigmoid(x)
backward: auto
dtypes: [float16, bfloat16, float32]
