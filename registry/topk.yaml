backend: ascendc
kind: topk
dtypes: [float32, float16, bfloat16]
