# torch.sigmoid
backend: ascendc
formula: y = sigmoid(x)
dtypes: [float16, bfloat16, float32]
