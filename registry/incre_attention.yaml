# Incremental attention: one new token's query heads against a cache of keys and values.
# The head size picks the profile. The sequence is walked in chunks, so its length is free at run time.
backend: ascendc
inputs:
  query: {shape: [batch, heads, group, d]}  # `group` query heads share each key and value head
  key: {shape: [batch, heads, seq, d]}
  value: {shape: [batch, heads, seq, d]}
outputs:
  out: {shape: [batch, heads, group, d]}
attrs: {scale: 0.125}
dtypes: [float16]
require: [1 <= group <= 16, seq >= 1]
kernel:
  source: kernel.asc
  args: [query, key, value, out, workspace, batch * heads, group, seq, scale]
  blocks: min(cores, ceil_div(batch * heads, 2))
  workspace: 2 * cores * 131072  # for each vector core
profiles:
  d64:
    when: d == 64
    matmuls:
      scores: {single_core: [16, 512, 64], base: [16, 256, 64], types: {c: float32}, transpose_b: true}
      values: {single_core: [16, 64, 512], base: [16, 64, 256], types: {c: float32}}
  d128:
    when: d == 128
    matmuls:
      scores: {single_core: [16, 256, 128], base: [16, 128, 128], types: {c: float32}, transpose_b: true}
      values: {single_core: [16, 128, 256], base: [16, 128, 128], types: {c: float32}}
  d256:
    when: d == 256
    matmuls:
      scores: {single_core: [16, 128, 256], base: [16, 128, 128], types: {c: float32}, transpose_b: true}
      values: {single_core: [16, 256, 128], base: [16, 128, 128], types: {c: float32}}
  d512:
    when: d == 512
    matmuls:
      scores: {single_core: [16, 64, 512], base: [16, 64, 256], types: {c: float32}, transpose_b: true}
      values: {single_core: [16, 512, 64], base: [16, 256, 64], types: {c: float32}}
reference: reference.py:attention
cases:
  - {batch: 1, heads: 2, group: 16, d: 64, seq: 512}
  - {batch: 3, heads: 1, group: 5, d: 64, seq: 1061}
  - {batch: 1, heads: 1, group: 1, d: 64, seq: 1}
  - {batch: 1, heads: 2, group: 16, d: 128, seq: 256}
  - {batch: 3, heads: 1, group: 5, d: 128, seq: 549}
  - {batch: 1, heads: 1, group: 1, d: 128, seq: 1}
  - {batch: 1, heads: 2, group: 16, d: 256, seq: 128}
  - {batch: 3, heads: 1, group: 5, d: 256, seq: 293}
  - {batch: 1, heads: 1, group: 1, d: 256, seq: 1}
  - {batch: 1, heads: 2, group: 16, d: 512, seq: 64}
  - {batch: 3, heads: 1, group: 5, d: 512, seq: 165}
  - {batch: 1, heads: 1, group: 1, d: 512, seq: 1}
  - {batch: 7, heads: 6, group: 3, d: 64, seq: 45}
  - {batch: 5, heads: 29, group: 2, d: 64, seq: 3}  # at least three heads for every vector core
