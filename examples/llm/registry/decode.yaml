# Attention of one new token to the cache.
backend: ascendc
kind: paged_attention
head_sizes: [64]
dtypes: [float32]
