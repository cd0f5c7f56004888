backend: ascendc
kind: scatter_add
dtypes: [float32, float16, bfloat16]
