# Every rule of a tolerance, and every type that can have one.
backend: ascendc
formula: y = x + 1
dtypes: [float16, int32]
outputs:
  y:
    tolerance: &rules
      rtol: 1.0e-3
      atol: 1.0e-3
      float16: {ulp: 2}
      bfloat16: {standard: mixed}
      float32: {rtol: 1.0e-5, atol: 1.0e-6}
      e4m3: {ulp: 1}
      e5m2: {ulp: 1}
      e8m0: {ulp: 0}
      int8: &integers {mismatch: 1.0e-3, atol: 1}
      int16: *integers
      int32: *integers
      int64: *integers
      uint8: *integers
      uint16: *integers
      uint32: *integers
      uint64: *integers
      bool: {mismatch: 0}
tolerance: *rules
