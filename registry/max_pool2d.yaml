backend: ascendc
kind: max_pool2d
dtypes: [float32, float16, bfloat16]
