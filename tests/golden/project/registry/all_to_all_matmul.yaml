backend: apace
kind: all_to_all_matmul
dtypes: {a: e4m3, b: e5m2}
ranks: [2]
