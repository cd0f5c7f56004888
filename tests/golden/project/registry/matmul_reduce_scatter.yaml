backend: apace
kind: matmul_reduce_scatter
dtypes: {a: e4m3, b: e5m2}
ranks: [2]
