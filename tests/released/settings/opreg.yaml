op: [probe, "pro*"]
backend: probe
dtype: float16,float32
profile: default
ranks: [2]
case: n:8
seed: 7
timeout: 30
target: host
soc: 910b4
cann: "8.5"
catlass: third_party/catlass
apace: third_party/apace
tilelang: third_party/tilelang
cxx: c++
cxxflags: -DONE=1 '-DTWO=a b'
linkflags: [-lm]
debug: true
sanitize: 0
cache: shared-cache
cache_size: 64
executor: tls://127.0.0.1:8786
launcher: env
wheel_name: my_ops
wheel_version: "1.10"
