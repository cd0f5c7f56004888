# Causal attention with its gradient. Without `head_sizes` it takes heads of 64, 128 and 256.
backend: ascendc
kind: attention
causal: true
backward: auto
head_sizes: [128]
dtypes: [bfloat16]
