backend: ascendc
kind: gather
dtypes: [float16]
