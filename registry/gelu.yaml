# torch.nn.functional.gelu, in its exact form
backend: ascendc
formula: y = gelu(x)
dtypes: [float16, bfloat16, float32]
