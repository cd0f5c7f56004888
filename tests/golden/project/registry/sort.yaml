backend: ascendc
kind: sort
dtypes: [float16]
