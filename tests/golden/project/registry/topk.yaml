backend: ascendc
kind: topk
dtypes: [float16]
