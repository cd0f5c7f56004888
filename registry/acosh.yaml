# torch.acosh, over its whole domain. The textbook ln(x + sqrt(x*x - 1)) overflows above 1.8e19, loses digits
# near 1, and gives infinities instead of NaN for large negative x.
backend: ascendc
inputs:
  x: {domain: [1, .inf]}
formula: |
  t = x - 1
  s = t + sqrt(t) * sqrt(x + 1)
  u = 1 + s
  # ln(1 + s) is ln(u) * s / (u - 1), which undoes the rounding of u. Above 1e8, acosh(x) is ln(2 * x).
  large = x > 1e8
  logarithm = ln(where(large, x, u))
  y = where(large, logarithm + ln(2), where(u == 1, s, logarithm * (s / (u - 1))))
reference: numpy.arccosh
dtypes: [float16, bfloat16, float32]
