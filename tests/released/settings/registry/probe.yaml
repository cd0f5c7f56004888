backend: probe
inputs: [x]
outputs: [y]
ranks: [2]
