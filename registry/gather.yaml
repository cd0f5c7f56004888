backend: ascendc
kind: gather
dtypes: [float32, float16, bfloat16]
