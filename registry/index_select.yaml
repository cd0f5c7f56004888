backend: ascendc
kind: index_select
dtypes: [float32, float16, bfloat16]
