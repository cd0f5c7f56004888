backend: apace
kind: matmul_reduce_scatter
dtypes: {a: e4m3, b: e4m3}
ranks: 2
impl: own_impl.h
cases: [{name: small, m: 32, n: 32, k: 128}]
