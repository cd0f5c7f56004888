backend: every
kind: matmul
dtypes: [float32]
require: [k <= 64]
