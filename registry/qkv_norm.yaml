# Splits a fused projection into heads, and gives each head of the query and the key an RMS norm.
backend: ascendc
inputs:
  qkv: {shape: [tokens, (group + 2) * kv_heads * d]}
  q_weight: {shape: [d]}
  k_weight: {shape: [d]}
attrs:
  group: {type: int, default: 4, values: [1, 4]}  # query heads for each key head
  kv_heads: {type: int, default: 2, values: [2, 3]}
  eps: 1e-6
require: [group >= 1, kv_heads >= 1]
formula: |
  heads = reshape(qkv, [tokens, (group + 2) * kv_heads, d])
  q = heads[:, :group * kv_heads]
  k = heads[:, group * kv_heads:(group + 1) * kv_heads]
  query = q * rsqrt(mean(q * q) + eps) * q_weight
  key = k * rsqrt(mean(k * k) + eps) * k_weight
  value = heads[:, (group + 1) * kv_heads:]
backward: auto
dtypes: [bfloat16]
