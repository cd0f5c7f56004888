backend: ascendc
kind: aclnn
inputs: x
outputs: [y]
dtypes: [float16]
aclnn: {name: aclnnSoftmax, args: [x, -1, y]}
reference: numpy.abs
