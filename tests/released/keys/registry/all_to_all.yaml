backend: apace
kind: all_to_all_matmul
dtypes: {a: [e4m3, e5m2], b: e4m3, c: bfloat16}
ranks: [2, 4]
bias: true
window_mib: 64
head_m_size: 256
buffer_count: 4
local_matmul: 1
profiles:
  few: {when: m <= 512, head_m_size: 128, buffer_count: 2, local_matmul: 2}
  many: {soc: [Ascend950], tile_count: 8}
cases: cases.csv
