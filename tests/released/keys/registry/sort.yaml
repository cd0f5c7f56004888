backend: ascendc
kind: sort
dtypes: [float32]
