backend: catlass
kind: quant_matmul
dtypes:
  - {a: int8, b: int8, scale: float32, d: bfloat16}
profiles:
  default: {dispatch: MmadAtlasA2PreloadAsyncWithCallback, l1_tile: [128, 256, 512], l0_tile: [128, 256, 128]}
