backend: ascendc
kind: avg_pool2d
dtypes: [float32]
