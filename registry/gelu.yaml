# torch.nn.functional.gelu, in its exact form
backend: ascendc
formula: y = 0.5 * x * (1 + erf(x * sqrt(0.5)))
dtypes: [float16, bfloat16, float32]
