# torch.nn.functional.gelu, in its exact form
backend: ascendc
formula: y = gelu(x)
backward: auto
dtypes: [float16, bfloat16, float32]
