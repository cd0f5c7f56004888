backend: every
formula: y = x + x
dtypes: [float32]
