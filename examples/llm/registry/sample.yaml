# Draws from softmax(logits / temperature) by the Gumbel-max trick, given uniform noise. A temperature of 0 is greedy.
backend: ascendc
inputs:
  logits: {shape: [rows, vocab]}
  noise: {shape: [rows, vocab], domain: [0, 0.999]}
attrs:
  temperature: 1.0
formula: |
  gumbel = -ln(-ln(max(noise, 1e-30)))  # noise of 0 would give an infinity, and NaN when greedy
  token = argmax(logits + temperature * gumbel, axis=-1)
dtypes: [float32]
