backend: every
kind: emulated
label: timed
cases: [{n: 100}]
