backend: every
kind: emulated
dtypes: [float16]
cases: [standard, cases.csv]
generate: 1
