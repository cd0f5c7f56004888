backend: ascendc
inputs:
  x: {broadcast: true}
  other: {broadcast: true}
attrs: {alpha: 0.5}
formula: |
  t = x - alpha * other
  y = where(t > 0, ln(t + 1), t * sigmoid(t))
dtypes: [bfloat16]
