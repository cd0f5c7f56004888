backend: ascendc
kind: topk
dtypes: [float32]
cases:
  - {shapes: {input: [4, 320]}, k: 50}
