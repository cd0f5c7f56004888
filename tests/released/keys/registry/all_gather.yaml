backend: apace
kind: all_gather_matmul
dtypes: {a: e4m3, b: e5m2}
scales: false
tile_count: 4
