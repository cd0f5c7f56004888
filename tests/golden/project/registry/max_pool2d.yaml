backend: ascendc
kind: max_pool2d
dtypes: [float16]
