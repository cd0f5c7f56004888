backend: ascendc
kind: attention
causal: true
head_sizes: [16]
backward: auto
dtypes: [float32]
