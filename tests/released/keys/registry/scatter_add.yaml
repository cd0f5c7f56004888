backend: ascendc
kind: scatter_add
dtypes: [float32]
