# torch.relu
backend: ascendc
formula: y = relu(x)
backward: auto
dtypes: [float16, bfloat16, float32]
