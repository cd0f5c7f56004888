backend: apace
kind: matmul_all_to_all
fp4: true
bias: true
