backend: ascendc
kind: sort
dtypes: [float32, float16, bfloat16]
