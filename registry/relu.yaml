# torch.relu
backend: ascendc
formula: y = relu(x)
dtypes: [float16, bfloat16, float32]
