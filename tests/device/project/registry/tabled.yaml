# A struct by pointer that takes several launches to upload, and a user workspace that nothing has set up.
backend: ascendc
inputs: {x: {shape: [8], domain: [-100, 100]}}
outputs: {y: {shape: [8]}}
dtypes: [int32]
kernel:
  source: kernel.asc
  args: [x, y, workspace, {Terms: [3]}]
  blocks: 1
  workspace: 64
reference: reference.py:tabled
