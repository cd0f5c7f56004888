# torch.nn.functional.gelu, in its exact form.
backend: tilelang
formula: y = 0.5 * x * (1 + erf(x * sqrt(0.5)))
dtypes: [float16, bfloat16]
profiles:
  expert: {when: numel(x) <= 4096, mode: expert, block: [1024]}
  developer: {}
