# Stores each token's key and value in its slot, in place.
backend: ascendc
inputs:
  key: {shape: [tokens, heads, d]}
  value: {shape: [tokens, heads, d]}
  key_cache: {shape: [slots, heads, d]}
  value_cache: {shape: [slots, heads, d]}
  slot: {shape: [tokens], dtype: int32, domain: [0, slots - 1], unique: true}
outputs: {key_cache: {}, value_cache: {}}
formula: |
  key_cache[slot] = key
  value_cache[slot] = value
dtypes: [float32]
