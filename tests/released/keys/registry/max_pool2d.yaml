backend: ascendc
kind: max_pool2d
dtypes: [float32]
attrs: {stride: {default: [2, 2]}}
