backend: ascendc
kind: index_select
dtypes: [float32]
