# Attention among the prompt's tokens.
backend: ascendc
kind: attention
causal: true
head_sizes: [64]
dtypes: [float32]
