backend: ascendc
kind: attention
causal: true
head_sizes: [64]
dtypes: [float16]
