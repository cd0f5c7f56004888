backend: ascendc
kind: gather
dtypes: [float32]
attrs: {dim: 0}
