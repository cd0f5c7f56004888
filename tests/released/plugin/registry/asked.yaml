backend: every
kind: formula
formula: y = x + x
dtypes: [float32]
