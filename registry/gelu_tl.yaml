# torch.nn.functional.gelu, in its exact form.
backend: tilelang
formula: y = gelu(x)
dtypes: [float16, bfloat16]
profiles:
  expert: {when: numel(x) <= 4096, mode: expert, block: [1024]}
  developer: {}
